// Keep what has been typed into a form through a reload, as after the dashboard is restarted.
// It is kept for this tab alone, until it is sent.

const FORMS = "main form[id][method=post]";

export function keepDraft(form) {
  const changed = fieldsOf(form).filter(([, field]) => valueOf(field) !== defaultOf(field));
  const draft = Object.fromEntries(changed.map(([key, field]) => [key, valueOf(field)]));
  try {
    if (changed.length) sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
    else sessionStorage.removeItem(keyOf(form));
  } catch {
    // The browser's settings allow no storage, or it is full. The form works without it.
  }
}

// Returns each field whose files were lost, as no script may choose files.
export function restoreDrafts() {
  const lost = [];
  for (const form of document.querySelectorAll(FORMS)) {
    const draft = draftOf(form);
    for (const [key, field] of fieldsOf(form).filter(([key]) => key in draft)) {
      if (field.type !== "file") field[field.type === "checkbox" ? "checked" : "value"] = draft[key];
      else if (!field.files.length) lost.push(field);
      for (let fold = field; (fold = fold.parentElement.closest("details")); ) fold.open = true;
    }
  }
  return lost;
}

function draftOf(form) {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(form))) ?? {};
  } catch {
    return {};
  }
}

function keyOf(form) {
  return `draft ${location.pathname} ${form.getAttribute("id")}`;
}

function fieldsOf(form) {
  const fields = [...form.elements].filter((field) => field.name && field.type !== "hidden");
  return fields.map((field) => [`${field.name} ${field.type === "checkbox" ? field.value : field.id}`, field]);
}

function valueOf(field) {
  return field.type === "checkbox" ? field.checked : field.value;
}

function defaultOf(field) {
  if (field.options) return (field.querySelector("option[selected]") ?? field.options[0]).value;
  return field.type === "checkbox" ? field.defaultChecked : field.defaultValue;
}

document.addEventListener("input", ({ target }) => {
  if (target.form?.matches(FORMS)) keepDraft(target.form);
});
