"""A pack of the generated street, made with no hub."""

import waysight
from waysight.pack import PackedPlace, write_pack


def street_pack(path, street, shops=None, model=None):
    """Replaces the file whole, as an operator should."""
    model = model or waysight.default_model()
    shops = dict(enumerate(shops or [shop for shop in street.shops if shop.enrolled], 1))
    places = [
        PackedPlace(waysight.Place(shop.id, shop.name, shop.position), {number: waysight.Viewpoint()})
        for number, shop in shops.items()
    ]
    descriptions = [
        (number, waysight.describe(street.reference_photo(shop), model)) for number, shop in shops.items()
    ]
    with (partial := path.with_suffix(".partial")).open("wb") as file:
        write_pack(file, model, places, descriptions)
    return partial.replace(path)
