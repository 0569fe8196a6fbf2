// The page's own words, in the conversation's language. A phrase is known by its English.
let spoken = { phrases: {} };
let asked;

export const phrase = (english, values = {}) =>
  (spoken.phrases[english] ?? english).replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);

// Gives {language, direction} if they have changed. If the server cannot be reached, the words stay as they were.
export async function speak(language) {
  if (!language || language === asked) return;
  asked = language;
  try {
    const response = await fetch(`api/phrases?${new URLSearchParams({ language })}`);
    const found = await response.json();
    if (!response.ok) throw found;
    if (language === asked) return (spoken = found);
  } catch {
    asked = undefined;
  }
}
