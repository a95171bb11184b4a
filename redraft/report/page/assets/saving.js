// Takes things out of the page: a plot as a file, a table as text, and all of it on paper.

const PNG_SCALE = 300 / 96; // 300 dots an inch

function download(name, address) {
  el("a", { href: address, download: name }).click();
}

const asAddress = (type, text) => `data:${type};charset=utf-8,${encodeURIComponent(text)}`;

async function asPng(address) {
  const image = el("img", { src: address });
  await image.decode();
  const canvas = el("canvas", { width: Math.floor(image.width * PNG_SCALE), height: Math.floor(image.height * PNG_SCALE) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

async function savePlot({ currentTarget: button }) {
  const plot = button.closest("figure").querySelector(".plot:not([hidden])");
  const drawing = plot.querySelector("svg").cloneNode(true);
  for (const link of drawing.querySelectorAll("a")) link.removeAttribute("href");
  const address = asAddress("image/svg+xml", new XMLSerializer().serializeToString(drawing));
  const kind = button.dataset.download;
  download(`${plot.dataset.name}.${kind}`, kind === "png" ? await asPng(address) : address);
}

// A page that is served over plain HTTP has no clipboard, so there the table comes as a file.
async function copyTable({ currentTarget: button }) {
  const status = button.parentElement.querySelector(".note");
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    status.textContent = `Copied ${button.textContent}. Copy as`;
  } catch {
    download("table.txt", asAddress("text/plain", button.dataset.copy));
  }
}

function setUpSaving() {
  for (const button of $$("[data-download]")) button.addEventListener("click", savePlot);
  for (const button of $$("[data-copy]")) button.addEventListener("click", copyTable);
  $("#print").addEventListener("click", () => print());
}
