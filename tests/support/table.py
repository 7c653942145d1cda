"""Script a model that fills in rows: each column's value follows some words in the document."""

import re


def columns_in(asked):
    return re.findall(r"^- ([\w -]+) \(.*?\): ", asked.text, re.MULTILINE)


def copying(asked):
    """For the column NAME, the rest of the numbered sentence "The NAME is …"."""
    cells = []
    for name in columns_in(asked):
        found = re.search(rf"^\[(\d+)\] The {name} is (.*)\.$", asked.text, re.MULTILINE)
        sentences, value = ([int(found[1])], found[2]) if found else ([], "")
        cells.append({"column": name, "sentences": sentences, "value": value})
    return {"cells": cells}


def reporting(asked):
    """Cites the first of the counts that it is shown."""
    counted = re.search(r"^(\[\d+\]) .*\(rows\): (\d+)", asked.text, re.MULTILINE)
    if counted is None:  # a small window has cut them off
        return "ANSWER: The table is filled in."
    said = f"The commonest value is in {counted[2]} rows {counted[1]}."
    return f"ANSWER: {said}\n\n{said}"
