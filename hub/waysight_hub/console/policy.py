"""What a browser may do with the hub's responses."""

from urllib.parse import urlsplit


def security_headers(tile_url: str | None) -> dict[str, str]:
    # Leaflet cancels a tile by pointing it at a data: URL, and a dropped photo is previewed as a blob.
    pictures = "'self' data: blob:"
    if tile_url:
        tiles = urlsplit(tile_url)
        pictures += f" {tiles.scheme}://{tiles.netloc.replace('{s}', '*')}"
    return {
        "content-security-policy": (
            f"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src {pictures}; "
            "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        ),
        "cross-origin-opener-policy": "same-origin",
        "cross-origin-resource-policy": "same-origin",
        "referrer-policy": "same-origin",
        "x-content-type-options": "nosniff",
    }
