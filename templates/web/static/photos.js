const LONGEST_SIDE = 2048;
const SMALL_BYTES = 1_000_000;

// A camera's picture is redrawn whatever its size, which leaves out where it was taken. A small drawing stays sharp.
export async function redrawn(file) {
  if (/^image\/(png|gif)$/.test(file.type) && file.size <= SMALL_BYTES) return file;
  const picture = await createImageBitmap(file).catch(() => null);
  if (!picture) return file;
  const scale = Math.min(1, LONGEST_SIDE / Math.max(picture.width, picture.height));
  const [width, height] = [picture.width, picture.height].map((side) => Math.ceil(side * scale));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, width, height);
  pen.drawImage(picture, 0, 0, width, height);
  picture.close();
  const smaller = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85));
  return smaller ? new File([smaller], `${file.name.replace(/\.\w+$/, "")}.jpg`, { type: smaller.type }) : file;
}
