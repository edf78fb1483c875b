// Words a message in the browser, as `Messages` does in Python. `phrases` is one area in the page's language.
// With say = sayer(phrases), say("left", { n: 3 }) gives "3 cards left".
globalThis.sayer = (phrases) => (key, values = {}) => {
  if (!Object.hasOwn(phrases, key)) throw new RangeError(key);
  return phrases[key].replace(/\{(\w+)(?:\|(.+?)\|(.+?))?\}/g, (_, name, one, many) => {
    const value = values[name];
    const written = typeof value === "number" ? value.toLocaleString(document.documentElement.lang, { maximumFractionDigits: 0 }) : value;
    return one ? `${written} ${written === "1" ? one : many}` : written;
  });
};
