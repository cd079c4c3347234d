"""Speed, memory, disk and accuracy at 1,600, 16,000 and 160,000 references. The largest takes 17 GB of disk."""

import argparse
import itertools
import shutil
import statistics
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import faiss

import waysight
from benchmarks.peers.faiss_voting import NEIGHBOURS, describe
from benchmarks.scale.city import City, Trial, add_place
from benchmarks.scale.distractors import Distractors
from benchmarks.scale.served import serve_and_ask
from benchmarks.scale.voting import fastest_index
from benchmarks.sets import DATA_FOLDER, grey, training_photos
from benchmarks.timing import print_header, print_row, side_by_side
from waysight import Method
from waysight.arrays import Grey
from waysight_hub.catalogue.database import Catalogue
from waysight_hub.catalogue.places import delete_place
from waysight_hub.packs import Disc, export_pack
from waysight_hub.recognition.index import Index, index_folder

_PEER_SIZE, _PACK_SIZE = 16_000, 5000
_TABLE_1 = {
    "default, regions": (Method.DEFAULT, True),
    "default, everywhere": (Method.DEFAULT, False),
    "tree, everywhere (VOC)": (Method.TREE, False),
    "regions with FGCC": (Method.FGCC, True),
    "regions with GAGCC": (Method.GAGCC, True),
}


def ask_all(index: Index, payloads: Sequence[bytes]) -> list[waysight.Result]:
    return [index.recognize(payload) for payload in payloads]


def share(flags: Sequence[bool]) -> str:
    return f"{100 * statistics.mean(flags):.1f}"


def accuracy_table(cities: dict[City, Catalogue]) -> None:
    print_header("References", "Search", "ms a query", "top1", "named", "wrong")
    for city, catalogue in cities.items():
        for title, (method, gps) in _TABLE_1.items():
            # The exhaustive tree search is slow, so it gets every third query.
            step = 3 if method == Method.TREE else 1
            known, trials = city.known[::step], city.known[::step] + city.unknown[::step]
            index = Index(catalogue, waysight.default_model(method))
            payloads = [trial.payload(gps, method) for trial in trials]
            ask_all(index, payloads if gps else payloads[:1])
            started = time.perf_counter()
            results = ask_all(index, payloads)
            print_row(
                f"{city.size:,}",
                title,
                f"{1000 * (time.perf_counter() - started) / len(trials):.1f}",
                share(list(map(Trial.is_first, known, results))),
                share(list(map(Trial.is_named, known, results))),
                share(list(map(Trial.is_wrong, trials, results))),
            )


def change_and_ask(city: City, catalogue: Catalogue, index: Index, distractors: Distractors) -> None:
    for trial in city.unknown[:10]:
        with catalogue.change() as change:
            add_place(change, "new", trial.fix, 1, distractors.describe)
        index.recognize(trial.payload(True))
        delete_place(catalogue, "new")
        index.recognize(trial.payload(True))


def cost_table(cities: dict[City, Catalogue], distractors: Distractors) -> None:
    model = waysight.default_model()
    indexes = {city: Index(catalogue, model) for city, catalogue in cities.items()}
    with_gps = {city: [trial.payload(True) for trial in city.unknown + city.known] for city in cities}
    query_s = side_by_side([partial(ask_all, indexes[city], with_gps[city]) for city in cities])
    change_s = side_by_side(
        [partial(change_and_ask, *pair, indexes[pair[0]], distractors) for pair in cities.items()], 2
    )
    print_header(
        "References",
        "ms a query with GPS",
        "ms to add or remove a photo and answer",
        "s from start to first answer",
        "MB with GPS",
        "MB without",
        "kB a reference: description + index",
    )
    for (city, catalogue), asking_s, changing_s in zip(cities.items(), query_s, change_s, strict=True):
        indexes.pop(city).prepare()
        without = [trial.payload(False) for trial in city.known[:40]]
        served = serve_and_ask(catalogue.folder, with_gps[city], without)
        index_bytes = sum(path.stat().st_size for path in (index_folder(catalogue) / model.id).iterdir())
        print_row(
            f"{city.size:,}",
            f"{1000 * asking_s / len(with_gps[city]):.2f}",
            f"{50 * changing_s:.0f}",
            f"{served.first_answer_s:.1f}",
            f"{served.gps_mb:.0f}",
            f"{served.no_gps_mb:.0f}",
            f"{len(distractors.describe(Method.DEFAULT)) / 1000:.1f} + {index_bytes / city.size / 1000:.1f}",
        )


def against_faiss(city: City, catalogue: Catalogue, photos: Sequence[Grey]) -> None:
    trials = city.known[::3]
    queries, payloads = [describe(grey(t.query.path)) for t in trials], [t.payload(False) for t in trials]
    peer, index = fastest_index(photos, city.size, queries), Index(catalogue, waysight.default_model())
    jobs = [partial(ask_all, index, payloads), lambda: [peer.search(query, NEIGHBOURS) for query in queries]]
    ours, theirs = (1000 * taken_s / len(trials) for taken_s in side_by_side(jobs, 3))
    print(
        f"\nWithout GPS at {city.size:,}: {ours:.1f} ms; faiss's search alone, with {peer.nlist} lists,",
        end=" ",
    )
    print(f"{theirs:.1f} ms: {theirs / ours:.1f}×")


def write_sample_pack(city: City, catalogue: Catalogue, path: Path) -> None:
    """Of the smallest disc that holds enough."""
    for radius_m in itertools.count(0, 50):
        with path.open("wb") as file:
            disc = Disc(city.unknown[0].fix, radius_m)
            packed = export_pack(catalogue, waysight.default_model(), file, [disc])
        if packed.photos >= _PACK_SIZE:
            print(f"{path}: {packed.photos} references")
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA_FOLDER, help="holds sets/ and training/")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1600, 16_000, 160_000])
    parser.add_argument("--keep", type=Path, help="keep the catalogues here, and use them again")
    parser.add_argument("--pack", type=Path, help="also write a pack of about 5,000 references")
    parser.add_argument("--only", choices=["costs", "peer", "accuracy"])
    options = parser.parse_args()
    cv2.setNumThreads(1)
    faiss.omp_set_num_threads(1)
    photos = [grey(path) for path in training_photos(options.data)]
    distractors = Distractors(photos)
    root = options.keep or Path(tempfile.mkdtemp())
    try:
        cities = {}
        for size in options.sizes:
            city, folder = City(options.data, size), root / str(size)
            if not folder.exists():
                distractors.restart()
                city.build(folder, distractors)
            cities[city] = Catalogue.open(folder)
        if options.only in (None, "costs"):
            cost_table(cities, distractors)
        for city, catalogue in cities.items():
            if city.size == _PEER_SIZE and options.only in (None, "peer"):
                against_faiss(city, catalogue, photos)
            if city.size == _PEER_SIZE and options.pack:
                write_sample_pack(city, catalogue, options.pack)
        if options.only in (None, "accuracy"):
            accuracy_table(cities)
    finally:
        if not options.keep:
            shutil.rmtree(root)


main()
