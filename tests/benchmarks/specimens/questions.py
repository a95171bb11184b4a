"""Specimens of the tasks that are judged on a stated answer."""

from tests.benchmarks.specimens.specimen import Specimen

WRONG = ("The answer is wrong.",)
QUESTION = "A crate holds 250 pears. How many do 5 crates hold?"


def gsm(task):
    row = {"question": QUESTION, "answer": "5 * 250 = 1250\n#### 1,250"}
    if task.name == "gsm-hard":
        row = {"input": QUESTION, "target": 1250.0}
    return Specimen([[row]], "Answer: 1,250 pears", "<solution>255</solution>", " 1250\n", WRONG)


def dabench(task):
    question = {
        "id": 3,
        "question": "What are the mean and the name of the largest?",
        "constraints": "Round to two places.",
        "format": "@mean[number] @largest[name]",
        "file_name": "pears.csv",
        "level": "easy",
    }
    label = {"id": 3, "common_answers": [["mean", "2.50"], ["largest", "Bosc"]]}
    right = "@mean[9] or rather @mean[2.5], @largest[Bosc]"
    return Specimen([[question], [label]], right, "@mean[2.5] @largest[Anjou]", right, WRONG)


SPECIMENS = {"gsm*": gsm, "dabench": dabench}
