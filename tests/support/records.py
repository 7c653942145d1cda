"""A scripted model that reads made-up invoices, whose lines are "Item NAME costs AMOUNT."."""

import re

COLUMNS = ["invoice=Which invoice?", "item=What item?", "amount:number=What does it cost?"]


def invoice(number, amounts, total=True):
    lines = [f"Item {number}-{at} costs {amount}." for at, amount in enumerate(amounts, 1)]
    ending = [f"The total is {sum(amounts)}."] if total else []
    return "\n\n".join([f"This is invoice {number}.", *lines, *ending]) + "\n\n"


def own_lines(asked):
    part = asked.text.partition("Your part:\n")[2].partition("Just after it")[0]
    return [(int(n), line) for n, line in re.findall(r"^\[(\d+)\] (.*)$", part, re.MULTILINE)]


def reading(asked):
    said = {"headings": [], "records": [], "copies": [], "totals": []}
    for at, line in own_lines(asked):
        if found := re.fullmatch(r"This is invoice (.*)\.", line):
            said["headings"].append({"at": at, "column": "invoice", "value": found[1]})
        elif found := re.fullmatch(r"Item (.*) costs (.*)\.", line):
            said["records"].append({"at": [at], "values": ["^", found[1], found[2], ""]})
        elif found := re.fullmatch(r"The total is (.*)\.", line):
            total = {"at": at, "column": "amount", "value": found[1], "covers": "invoice"}
            said["totals"].append(total)
    return said
