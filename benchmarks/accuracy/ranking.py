"""How well `rank_images` finds the needle, scoring each image alone or from a shared prefill.

python benchmarks/accuracy/ranking.py COCO_FOLDER --split dev --images 5 --questions 20 --ways alone shared
"""

import argparse

import hf_pulse
from hf_pulse.loading import DEFAULT_MODEL, load_for_command
from questions import SEED, Photographs, build

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--split", choices=["dev", "report"], default="report")
    parser.add_argument("--images", type=int, default=50)
    parser.add_argument("--questions", type=int, default=20)
    parser.add_argument("--ways", nargs="+", choices=["alone", "shared"], default=["alone"])
    arguments = parser.parse_args()
    model, processor = load_for_command(DEFAULT_MODEL)
    ranks = {way: [] for way in arguments.ways}
    for question in build(
        Photographs(arguments.folder, arguments.split), "which", arguments.images, arguments.questions, SEED
    ):
        for way, found in ranks.items():
            config = hf_pulse.ScanConfig(shared_prefill=way == "shared")
            scores = hf_pulse.rank_images(model, processor, question["images"], question["question"], config)
            found.append(sum(score > scores[question["position"] - 1] for score in scores))
            print(
                f"{way}: of {len(found)}, first {found.count(0)}, in the top five {sum(rank < 5 for rank in found)}",
                flush=True,
            )
