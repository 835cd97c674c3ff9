// Every page works without this script. It keeps pages up to date, and catches mistakes before a form is sent.

// Fetch the page again while any part of it asks for that, and swap the parts that have changed.
async function keepUpToDate() {
  const seconds = document.querySelector("[data-every]")?.dataset.every;
  if (!seconds) return;
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  try {
    if (!document.hidden) {
      const response = await fetch(location.href);
      if (response.redirected) return location.replace(response.url);
      if (response.status === 404) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const fallback of [...fresh.querySelectorAll("noscript"), ...document.querySelectorAll("noscript")]) fallback.remove();
      for (const part of document.querySelectorAll("[data-live]")) {
        const update = fresh.getElementById(part.id);
        if (!update) return location.reload();
        if (!update.isEqualNode(part)) part.replaceWith(update);
      }
      document.getElementById("offline").hidden = true;
    }
  } catch {
    document.getElementById("offline").hidden = false;
  }
  keepUpToDate();
}
keepUpToDate();

for (const drop of document.querySelectorAll(".drop")) {
  const input = drop.querySelector("input");
  const list = drop.nextElementSibling;
  const several = input.form.querySelector(".several");
  let files = [...input.files];

  // A sheet among other things may be a proposal's budget or a list of proposals, and only the sender knows which.
  const askHowToRead = () => {
    if (!several) return;
    const parts = files.length + Boolean(input.form.text.value.trim());
    const isUnclear = parts > 1 && ("asked" in several.dataset || files.some((file) => /\.(csv|tsv|xlsx?|ods|jsonl?)$/i.test(file.name)));
    several.hidden = !isUnclear && files.length < 2;
    several.querySelector("input").required = isUnclear;
    for (const choice of several.querySelectorAll("input")) choice.disabled = several.hidden;
  };
  const choose = (chosen) => {
    files = chosen;
    const transfer = new DataTransfer();
    for (const file of files) transfer.items.add(file);
    input.files = transfer.files;
    const isTooLarge = files.reduce((bytes, file) => bytes + file.size, 0) > input.dataset.mostBytes;
    input.setCustomValidity(isTooLarge ? input.dataset.tooLarge : "");
    if (isTooLarge) input.reportValidity();
    list.replaceChildren(...files.map((file) => {
      const [item, name, remove] = ["li", "b", "button"].map((tag) => document.createElement(tag));
      name.textContent = file.name;
      Object.assign(remove, { type: "button", className: "link", textContent: list.dataset.remove });
      remove.addEventListener("click", () => choose(files.filter((other) => other !== file)));
      item.append(name, remove);
      return item;
    }));
    askHowToRead();
  };
  // Files add up. The same file, chosen again, counts once.
  const isSame = (a, b) => a.name === b.name && a.size === b.size;
  const add = (more) => choose([...files.filter((file) => !more.some((other) => isSame(file, other))), ...more]);
  drop.classList.add("scripted");
  input.addEventListener("change", () => add([...input.files]));
  input.form.text.addEventListener("input", askHowToRead);
  addEventListener("pageshow", () => choose([...input.files]));
  choose(files);

  // A file may be dropped anywhere: otherwise the browser would leave the page to open it.
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    drop.classList.add("over");
  });
  document.addEventListener("dragleave", () => drop.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event) || event.target.matches("[name=file]")) return;
    event.preventDefault();
    drop.classList.remove("over");
    drop.closest("details")?.setAttribute("open", "");
    drop.scrollIntoView({ block: "nearest" });
    add([...event.dataTransfer.files]);
  });
}

const decision = document.querySelector("#decide form");
if (decision) {
  const askForWords = () => {
    decision.note.required = decision.matches(":has([data-overrules]:checked)");
    decision.querySelector("[data-needed]")?.toggleAttribute("required", decision.verdict.value === "APPROVED_WITH_CONDITIONS");
  };
  decision.addEventListener("change", askForWords);
  askForWords();
}

const filters = document.querySelector(".filters");
if (filters) {
  const isNarrowed = filters.since.value || filters.until.value || filters.sort.selectedIndex;
  filters.querySelector("details").open = Boolean(isNarrowed) || !matchMedia("(max-width: 44rem)").matches;
  // Empty fields stay out of the address.
  filters.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value || (name === "sort" && value === "attention")) formData.delete(name);
  });
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  // A second click on a slow upload would hand it in twice.
  if (event.target.hasAttribute("aria-busy")) event.preventDefault();
  event.target.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => document.querySelector("form[aria-busy]")?.removeAttribute("aria-busy"));
