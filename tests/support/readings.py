"""What must be quotable from each file in samples/, and what must not be."""

from pathlib import Path
from typing import NamedTuple

from taskmill.documents import archives, readers
from taskmill.documents.kinds import File, suffix_of
from taskmill_planner.evidence.numbering import quotes_of

SAMPLES = Path(__file__).with_name("samples")


class Expected(NamedTuple):
    quotable: list[str]  # each stands whole in one quote
    absent: tuple[str, ...] = ()
    encoding: str = ""


EXPECTED = {
    "struck-clause.docx": Expected(
        ["Either party may end this agreement on notice of 30 days."], ("90", "ancel", "settle")
    ),
    "struck-price.html": Expected(
        ["The desk costs 279 EUR.", "Delivery takes 4 working days.", "Assembly costs 45 EUR."],
        ("sold out", "no longer made"),
    ),
    "equation.docx": Expected(["tank is V=πr^2h in cubic metres.", "deliver 3/4 of that"]),
    "nested-table.docx": Expected(["| Day: Weekend | Morning: 55 | Evening: 90 |"]),
    "numbered-clauses.docx": Expected(
        ["7.2 The warehouse may sell goods left for more than 60 days.", "(a) ", "(b) "]
    ),
    "label-value-table.docx": Expected(
        ["| Landlord | Marlow Estates |", "| Tenant | Finch Bakery |"]
    ),
    "filled-form.pdf": Expected(
        [
            *("Applicant: Nora Eklund", "Vehicle: KLM 482", "Start date: 3 March 2025"),
            *("Resident | ☒", "Business owner | ☐"),
        ]
    ),
    "statement-empty-cells.pdf": Expected(
        ["Finch Bakery | Debit: 120.00 |", "Marlow Estates | Credit: 450.00 |"]
    ),
    "wrapped-items.pdf": Expected(
        [
            "| Description: Parasol base in cast iron for poles of up to 48 mm, with wheels and a "
            "handle | Qty: 12 | Unit price: 31.00 | Amount: 372.00 |",
            "brass fittings, green | Qty: 40 |",
            "| Description: Cushion | Qty: 80 |",
        ]
    ),
    "right-to-left.pdf": Expected(
        ["הפיקדון (שני חודשים) יוחזר תוך 30 ימים.", "שם השוכר | מאפיית הגפן"]
    ),
    "vertical-font.pdf": Expected(
        [
            "今年の夏祭りは八月の第二土曜日に青葉公園で開きます。",
            "雨が降った場合は翌日の日曜日に延期します。",
        ]
    ),
    "values-drawn-first.pdf": Expected(["Due date: 3 June 2025", "Total: $259.20"]),
    "group-heading.pdf": Expected(
        [
            "| Site: Castle | Weekday Adult: 410 | Weekday Child: 122 | Weekday Senior: 87 "
            "| Weekend Adult: 935 | Weekend Child: 388 | Weekend Senior: 141 |"
        ]
    ),
    "item-with-subline.pdf": Expected(
        [
            "Boiler service Filter changed | Hours: 2 | Rate: 60.00 |",
            "Leak search Kitchen ceiling opened | Hours: 4 | Rate: 50.00 |",
            *("Discount: 0.00 | Amount: 120.00 |", "Discount: 0.00 | Amount: 200.00 |"),
        ]
    ),
    "columns-drawn-across.pdf": Expected(
        [
            "The allotment gate is locked at dusk and opened again at seven in the morning.",
            "Hoses may be used for filling butts but never for sprinklers.",
        ]
    ),
    "drawn-tick-boxes.pdf": Expected(
        ["Smoke alarm works: ☐ Yes ☒ No", "Heating: ☒ Gas ☐ Electric"]
    ),
    "footnote-mark.pdf": Expected(["must not exceed 250^1 at any time."], ("2501",)),
    "glued-figures.pdf": Expected(["Northgate | Mileage: 18,250 | Vans: 4 |"], ("18,2504",)),
    "narrow-column.pdf": Expected(
        [
            "The tenant may not sublet the premises.",
            "In no circumstances may the Tenant keep animals in the flat.",
            "The landlord is not liable for losses above 500 EUR.",
            "The deposit is returned after the inspection of the flat.",
        ]
    ),
    "page-break.pdf": Expected(["The tenant may not sublet the premises."]),
    "wrapped-pre.html": Expected(["The tenant may not sublet the premises."]),
    "tight-words.pdf": Expected(["The boiler must be serviced every twelve months."]),
    "number-formats.xlsx": Expected(
        ["Account: 000742 | Rate: 7.5% | Amount: £12,500.00 | Due: March 2026 |"]
    ),
    "caption-above-header.xlsx": Expected(
        ["| Name: Ida Holm | Building: Library | Role: Caretaker |"], ("Key holders:",)
    ),
    "two-row-header.html": Expected(
        ["Route: Orn | Summer Cars: 5,200 |", "Winter Cars: 1,900 | Winter Lorries: 275 |"]
    ),
    "polish-cp1250.csv": Expected(["Małgorzata Żółć", "Łódź", "sprzątanie"]),
    "turkish-cp1254.txt": Expected(["Kira sözleşmesi İstanbul şubesinde imzalandı."]),
    "utf8-one-bad-byte.txt": Expected(
        ["The café’s rent rises to €1,450 in May.", "with Ren\ufffd at the"], encoding="utf-8"
    ),
    "slides.pptx": Expected(
        [
            "The new depot opens on 14 April.",
            "The old depot stays open until June.",
            "| Item: Shelving | Cost: 8,200 |",
        ]
    ),
    "text-box.doc": Expected(["The deposit is 350 EUR."]),
    "no-body-tag.html": Expected(["A single crossing costs 12 EUR."]),
    "section-as-header.html": Expected(
        ["| ASSETS |", "| Bank loan | 2025: 4,600 | 2024: 5,300 |"], ("ASSETS:",)
    ),
    "letter.odt": Expected(["The water is turned off on 1 November."]),
    "memo.rtf": Expected(["The café charges €3 for soup."], ("\\",)),
    "hidden-by-styles.doc": Expected(
        ["Kept words.", "The door costs 500.", "The gate costs 600.", "The wall costs 800."],
        ("70", "71", "72", "Gone"),
    ),
    "book.epub": Expected(["The lighthouse was first lit in 1871."]),
    "mail-with-attachment.eml": Expected(
        ["The roofers can start on 12 May.", "The price for the new roof is 14,800 EUR."]
    ),
    "notebook.ipynb": Expected(
        ["The gauge was moved to the roof in 2021.", "Wettest month: October"]
    ),
    "captions.vtt": Expected(["We agreed that the library will not open on Sundays."], ("-->",)),
    "catalogue.xml": Expected(["The hinge is not for outdoor use.", "price: 4.20"]),
    "settings.yaml": Expected(["keep_days: 35", "Backups are kept off site."]),
    "server.log": Expected(["2025-03-03 02:14:51 ERROR backup failed: disk quota exceeded"]),
    "pricing.py": Expected(["Orders above 80 EUR are shipped free.", "FREE_SHIPPING_FROM = 80"]),
    "NOTES": Expected(["The spare key is kept at the harbour office."]),
    "stock.xlsm": Expected(["| Item: Life jackets | Count: 36 |"]),
    "budget.ods": Expected(["| Item: Paint | Cost: 640 |"]),
    "documents.zip": Expected(
        ["The summer fair is held on 21 June.", "The stage is built on 19 June."]
    ),
    "scan.pdf": Expected(["The lift was last inspected on 9 January 2025."]),
}


def read(data, suffix, encoding=""):
    """In this process."""
    return readers.read(File(data.encode() if isinstance(data, str) else data, suffix, encoding))


def read_sample(name, encoding="", folder=SAMPLES):
    members = archives.members_of(name, (folder / name).read_bytes())
    return [read(member.data, suffix_of(member.name), encoding) for member in members]


def located(passages):
    return [(quote.location, quote.text) for p in passages for quote in quotes_of(p)]


def said(extract):
    return [text for _, text in located(extract.passages)]


def faults(name, folder=SAMPLES):
    """How the sample's reading differs from the right one."""
    quotable, absent, encoding = EXPECTED[name]
    quotes = [text for extract in read_sample(name, encoding, folder) for text in said(extract)]
    missing = [text for text in quotable if not any(text in quote for quote in quotes)]
    present = [text for text in absent if any(text in quote for quote in quotes)]
    return [*(f"lacks {text}" for text in missing), *(f"has {text}" for text in present)]
