"""Small local copies of each benchmark, with the hub's schema and layout."""

import json
import random
from importlib.resources import files

import datasets
import yaml

import media
import tiny


def task_configs():
    configs = (yaml.load(path.read_text(), yaml.BaseLoader) for path in files("lmms_tasks").rglob("*.yaml"))
    return {config["task"]: config for config in configs if "group" not in config}


def write_repository(folder, configs):
    """`configs` maps (config name, split) to (rows, image features)."""
    listed = {}
    for (name, split), (rows, images) in configs.items():
        data = datasets.Dataset.from_list(rows)
        for column, feature in images.items():
            data = data.cast_column(column, feature)
        (folder / name).mkdir(parents=True, exist_ok=True)
        data.to_parquet(folder / name / f"{split}.parquet")
        listed.setdefault(name, []).append({"split": split, "path": f"{name}/{split}.parquet"})
    card = {"configs": [{"config_name": name, "data_files": splits} for name, splits in listed.items()]}
    (folder / "README.md").write_text(f"---\n{yaml.safe_dump(card)}---\n")


def write_benchmarks(root):
    image, tasks = datasets.Image(), task_configs().values()

    def stored(seed):
        return image.encode_example(tiny.picture(seed))

    muir = {"image_relation": "x", "image_type": "y", "counterpart_idx": "0"}
    muir_rows = [
        {
            **muir,
            "idx": "1",
            "task": "Matching",
            "question": "Which matches <image>?",
            "options": ["<image>", "None", "<image>"],
            "answer": "C",
            "image_list": [stored(n) for n in range(3)],
        },
        {
            **muir,
            "idx": "2",
            "task": "Counting",
            "question": "<image><image> How many?",
            "options": list("12345"),
            "answer": "E",
            "image_list": [stored(4), stored(5)],
        },
        {
            **muir,
            "idx": "3",
            "task": "Counting",
            "question": "<image> Broken?",
            "options": ["yes", "no"],
            "answer": "A",
            "image_list": [{"bytes": b"no image", "path": None}],
        },
    ]
    write_repository(
        root / "MUIRBENCH/MUIRBENCH", {("default", "test"): (muir_rows, {"image_list": datasets.Sequence(image)})}
    )

    blink = {}
    for count, name in enumerate(
        sorted(task["dataset_name"] for task in tasks if "BLINK" in task.get("dataset_path", ""))
    ):
        row = {
            "question": "Which?",
            "sub_task": name,
            "choices": ["left", "right"],
            "prompt": "Which?\nSelect from the following choices.\n(A) left\n(B) right",
        }
        row |= {"image_1": stored(count), "image_2": stored(count + 1), "image_3": None, "image_4": None}
        rows = [
            {**row, "idx": f"val_{name}_{index}", "answer": f"({'AB'[(index + count) % 2]})"}
            for index in range(1 + 2 * (count == 0))
        ]
        blink[name, "val"] = (rows, {f"image_{number}": image for number in range(1, 5)})
    write_repository(root / "BLINK-Benchmark/BLINK", blink)

    def verse(version, question, answer, kind="multi-choice"):
        rest = {
            "metadata": {"subject": "Plane Geometry"},
            "query_wo": "",
            "query_cot": "",
            "image": "" if version == "Text Only" else stored(1),
        }
        return {
            "sample_index": answer,
            "problem_index": "1",
            "problem_version": version,
            "question": question,
            "answer": answer,
            "question_type": kind,
            **rest,
        }

    choice = "Find x.\nChoices:\nA:40°\nB:60°\nC:80°\nD:90°"
    versions = [
        verse("Text Dominant", choice, "(C)"),
        verse("Text Lite", choice, "C\nD"),
        verse("Vision Intensive", "Area?", "Area $=12$", "free-form"),
    ]
    versions += [verse("Vision Dominant", choice, "B"), verse("Vision Only", "", "A")]
    text_only = ([verse("Text Only", choice, "D")], {})
    write_repository(
        root / "AI4Math/MathVerse",
        {("testmini", "testmini"): (versions, {"image": image}), ("testmini_text_only",) * 2: text_only},
    )

    vista = {
        "image": "images/1.jpg",
        "decoded_image": stored(2),
        "query": "",
        "unit": None,
        "precision": None,
        "choices": None,
    }
    vista_rows = [
        {
            **vista,
            "pid": "1",
            "question": "Which?",
            "choices": ["B", "A"],
            "answer": "A",
            "question_type": "multi_choice",
            "answer_type": "text",
        },
        {
            **vista,
            "pid": "2",
            "question": "How long?",
            "unit": "cm",
            "precision": 1.0,
            "answer": "1.2",
            "question_type": "free_form",
            "answer_type": "float",
        },
    ]
    write_repository(root / "AI4Math/MathVista", {("default", "testmini"): (vista_rows, {"decoded_image": image})})

    vision = {"level": 1, "subject": "logic", "decoded_image": stored(3), "image": "images/1.jpg"}
    vision_rows = [
        {
            **vision,
            "id": "1",
            "question": "Fold <image1> into <image2>. Which?",
            "options": list("ABCDE"),
            "answer": "D",
        },
        {**vision, "id": "2", "question": "How many?\n<image1>", "options": [], "answer": "$\\frac{1}{2}$"},
    ]
    write_repository(
        root / "MathLLMs/MathVision",
        {("default", split): (vision_rows, {"decoded_image": image}) for split in ("test", "testmini")},
    )

    write_documents(root)
    write_coco_labels(root / "coco")
    for needles, size in (task["metadata"].values() for task in tasks if "haystacks" in task["task"]):
        part = "" if needles == "multi" else "VHs_small" if size.isdigit() and int(size) > 100 else "VHs_large"
        (folder := root / f"tsunghanwu/visual_haystacks/{needles}_needle" / part).mkdir(parents=True, exist_ok=True)
        turns = [
            {"from": "human", "value": "For the image with the dog, is there a cat?"},
            {"from": "gpt", "value": "yes"},
        ]
        row = {"pos_image": ["val2017/0.jpg"], "neg_image": ["val2017/1.jpg", "val2017/2.jpg"], "conversations": turns}
        (folder / f"visual_haystack_{size}.json").write_text(json.dumps([row]))


def write_documents(root):
    for folder in ("receipts/images", "pdfs/documents"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    tiny.picture(0).save(root / "receipts/images/0.jpg")
    label = {"image": "images/0.jpg", "company": "A & B SDN BHD", "date": "06/03/2018", "total": "RM9.00"}
    (root / "receipts/labels.jsonl").write_text(json.dumps(label) + "\n")
    media.write_pages(root / "pdfs/documents/report.pdf", tiny.pictures(2))
    rows = [
        {"question": "Who?", "answer": "kitten", "format": "Str", "evidence_pages": [2]},
        {"question": "How many?", "answer": "8", "format": "Int", "evidence_pages": [1, 2]},
        *({"question": text, "answer": "Not answerable", "format": "None"} for text in ("Why?", "When?", "Where?")),
    ]
    lines = (json.dumps({"document": "report.pdf", "task": "lookup", **row}) + "\n" for row in rows)
    (root / "pdfs/questions.jsonl").write_text("".join(lines))


def write_coco_labels(folder, names=("dog", "fire_hydrant", "glass")):
    """For 40 pictures, with no captions and no areas. Each shows up to two of each object."""
    chance, labels = random.Random(0), []
    (folder / "val2017").mkdir(parents=True, exist_ok=True)
    for key in range(40):
        tiny.picture(key).save(folder / f"val2017/{key}.jpg")
        shown = [kind for kind in range(len(names)) for _ in range(chance.choice([0, 0, 1, 2]))]
        labels += [{"image_id": key, "category_id": kind, "bbox": [0, 0, 9, 9]} for kind in shown]
    images = [{"id": key, "file_name": f"{key}.jpg", "width": 32, "height": 32} for key in range(40)]
    categories = [{"id": kind, "name": name} for kind, name in enumerate(names)]
    (folder / "_annotations.coco.json").write_text(
        json.dumps({"images": images, "annotations": labels, "categories": categories})
    )
    return labels


def write_mmmu(root):
    """Marks out of order, in options, and one that leaves an image unused."""
    pictures = {f"image_{number}": datasets.Image().encode_example(tiny.picture(number)) for number in (1, 2)}
    shared = {"subfield": "x", "answer": "A", "question_type": "multiple-choice", **pictures}
    questions = [
        ("Is <image 2> brighter than <image 1>?", ["yes", "no"]),
        ("Which is red?", ["<image 1>", "<image 2>"]),
        ("What is in <image 2>?", ["a cat", "a dog"]),
    ]
    rows = [
        {**shared, "id": f"validation_Art_{index}", "question": question, "options": repr(options)}
        for index, (question, options) in enumerate(questions, 1)
    ]
    write_repository(
        root / "lmms-lab-encoder/MMMU", {("default", "validation"): (rows, dict.fromkeys(pictures, datasets.Image()))}
    )


def write_questions(folder, count=8):
    for seed in range(count + 1):
        tiny.picture(seed).save(folder / f"{seed}.png")
    rows = [
        {
            "question": f"Which is number {index}?",
            "images": [f"{index}.png", f"{index + 1}.png"],
            "choices": ["this", "that"],
            "answer": "AB"[index % 2],
            "group": "xyy"[index % 3],
        }
        for index in range(count)
    ]
    (path := folder / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
