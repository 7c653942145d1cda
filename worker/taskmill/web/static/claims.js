// Lead from the notice of failed claims to each one's place in the report.

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-claim]");
  const mark = link && markOf(link);
  if (!mark) return; // so the link leads to the report's top, where the answer is
  event.preventDefault();
  mark.tabIndex = -1;
  mark.focus({ preventScroll: true });
  mark.scrollIntoView({ block: "center" });
});

// A mark follows its claim. Marks and claims are in one order, which tells equal ones apart.
function markOf(link) {
  const marks = [...document.querySelectorAll("#report .report mark.unverified")];
  const links = [...document.querySelectorAll("a[data-claim]")];
  if (marks.length === links.length) return marks[links.indexOf(link)];
  const claim = lettersOf(link.closest("li").querySelector(".claim"));
  return marks.find((mark) => {
    const before = lettersBefore(mark);
    return before && (before.endsWith(claim) || claim.endsWith(before));
  });
}

function lettersBefore(mark) {
  const range = new Range();
  range.setStart(mark.closest("p, li, td, th, h3, h4"), 0);
  range.setEndBefore(mark);
  const part = range.cloneContents();
  for (const added of part.querySelectorAll(".cite, mark")) added.remove();
  return lettersOf(part);
}

function lettersOf(node) {
  return node.textContent.replace(/[^\p{L}\p{N}]/gu, "");
}
