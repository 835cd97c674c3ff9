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
  const showChosen = () => {
    const files = [...input.files];
    const isTooLarge = files.reduce((bytes, file) => bytes + file.size, 0) > input.dataset.mostBytes;
    input.setCustomValidity(isTooLarge ? input.dataset.tooLarge : "");
    drop.querySelector(".chosen").textContent = input.validationMessage || files.map((file) => file.name).join("\n");
    drop.querySelector(".chosen").classList.toggle("error", isTooLarge);
    input.form.querySelector(".several")?.toggleAttribute("hidden", files.length < 2);
  };
  drop.classList.add("scripted");
  input.addEventListener("change", showChosen);
  addEventListener("pageshow", showChosen);
  showChosen();

  // A file may be dropped anywhere: otherwise the browser would leave the page to open it.
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    drop.classList.add("over");
  });
  document.addEventListener("dragleave", () => drop.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    drop.classList.remove("over");
    drop.closest("details")?.setAttribute("open", "");
    drop.scrollIntoView({ block: "nearest" });
    input.files = event.dataTransfer.files;
    showChosen();
  });
}

const decision = document.querySelector("#decide form");
if (decision) {
  const askForReason = () => (decision.note.required = decision.matches(":has([data-overrules]:checked)"));
  decision.addEventListener("change", askForReason);
  askForReason();
}

const filters = document.querySelector(".filters");
if (filters) {
  const isNarrowed = filters.since.value || filters.until.value || filters.sort.selectedIndex;
  filters.querySelector("details").open = Boolean(isNarrowed) || !matchMedia("(max-width: 44rem)").matches;
  filters.sort.addEventListener("change", () => filters.requestSubmit());
  // Empty fields stay out of the address.
  filters.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value || (name === "sort" && value === "attention")) formData.delete(name);
  });
  // A date that is being typed passes through years such as 0002.
  for (const day of [filters.since, filters.until]) {
    day.addEventListener("change", () => (!day.value || day.value > "2000") && filters.requestSubmit());
  }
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
