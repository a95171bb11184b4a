// Takes things out of the page: a plot as a file, a table as text, and all of it on paper.

const DOTS_AN_INCH = 300;
const PNG_SCALE = DOTS_AN_INCH / 96; // a browser's inch has 96
const PNG_HEADER_BYTES = 33;

function download(name, address) {
  el("a", { href: address, download: name }).click();
}

const asAddress = (type, text) => `data:${type};charset=utf-8,${encodeURIComponent(text)}`;

function crc32(bytes) {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

// The chunk of a PNG that states its resolution. A canvas writes none, and LaTeX then assumes 72.
function resolutionChunk() {
  const bigEndian = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255);
  const dotsAMetre = bigEndian(Math.round(DOTS_AN_INCH / 0.0254));
  const content = [...dotsAMetre, ...dotsAMetre, 1]; // across, down, and the unit
  const named = [...new TextEncoder().encode("pHYs"), ...content];
  return String.fromCharCode(...bigEndian(content.length), ...named, ...bigEndian(crc32(named)));
}

async function asPng(address) {
  const image = el("img", { src: address });
  await image.decode();
  const canvas = el("canvas", { width: Math.floor(image.width * PNG_SCALE), height: Math.floor(image.height * PNG_SCALE) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  const [type, encoded] = canvas.toDataURL().split(",");
  const png = atob(encoded);
  return `${type},${btoa(png.slice(0, PNG_HEADER_BYTES) + resolutionChunk() + png.slice(PNG_HEADER_BYTES))}`;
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
