// @ts-check
// The one rule of every filter and search: each word must be found, however the screen spells it.

/** Other words for a dtype, beside its short forms. @type {Record<string, string[]>} */
const NICKNAMES = { float16: ["half"], float64: ["double"] };
const DTYPE = /^(b?f|u|i)(?:loat|p|int|nt)?(8|16|32|64)$/;
/** @type {Record<string, string>} */
const FAMILIES = { f: "float", bf: "bfloat", u: "uint", i: "int" };

const ARRAY_KEY = /^(arg|aux):(.*)/;
const OUTPUT_ENDING = /(?:_fwd)?(?:#\d+)?(?:_(?:state_|statecell_)?output\d*)?$/;

const THOUSANDS = /(?<![\d,.])\d{1,3}(?:,\d{3})+(?!\d|,\d)/g;
const TUPLE = /[([]\s*\d+(?:\s*,\s*\d+)*\s*,?\s*[)\]]/g;
const TIMES = /(?<=[\d?]|\bn) ?[x×*] ?(?=[\d?])/g;
const FIGURES = /^[\d,.]+$|x/; // a number, or perhaps a shape

/** With 524,288 as 524288, and 256×2048 and (256, 2048) as 256x2048. @param {string} text */
function plainSpelling(text) {
  return text
    .replace(TUPLE, (tuple) => (tuple.match(/\d+/g) ?? []).join("x"))
    .replace(THOUSANDS, (number) => number.replaceAll(",", ""))
    .replace(TIMES, "x")
    .replaceAll("×", "x");
}

/** Every spelling of the dtype that a word names, if it names one. @param {string} word */
function dtypeSpellings(word) {
  const named = Object.keys(NICKNAMES).find((dtype) => NICKNAMES[dtype].includes(word)) ?? word;
  const [, letters, bits] = named.match(DTYPE) ?? [];
  if (!letters) return null;
  const dtype = FAMILIES[letters] + bits;
  return [word, dtype, letters + bits, ...(letters === "f" ? [`fp${bits}`] : [])];
}

/**
 * A test for the node or array that a word names as MXNet and Cut do: fc1_output, fc1#2, arg:fc1_weight.
 * @param {string} word @returns {((text: string) => boolean) | null}
 */
function tensorNameTest(word) {
  const [, kind, key] = word.match(ARRAY_KEY) ?? [];
  if (kind) {
    const otherKind = kind === "arg" ? /^aux$/m : /^arg$/m; // a cell of the Parameters table
    return (text) => text.includes(key) && !otherKind.test(text);
  }
  const name = word.replace(OUTPUT_ENDING, "");
  if (!name || name === word) return null;
  const whole = new RegExp(`(?<!\\w)${name.replace(/\W/g, "\\$&")}(?:_fwd)?(?!\\w)`);
  return (text) => whole.test(text);
}

/** A test of a text in lower case. @param {string} word @returns {(text: string) => boolean} */
function wordTest(word) {
  const isNamed = tensorNameTest(word);
  if (isNamed) return (text) => text.includes(word) || isNamed(text);
  const spellings = dtypeSpellings(word);
  if (spellings) {
    // Whole, so that float16 is not found in bfloat16, nor int8 in uint8.
    const pattern = new RegExp(`(?<![a-z])(?:${spellings.join("|")})(?!\\d)`);
    return (text) => pattern.test(text);
  }
  if (!FIGURES.test(word)) return (text) => text.includes(word); // respelling is slow, and would change nothing
  // A number that is half typed, as in "524,2", already narrows the list.
  const figures = /^\d[\d,]*$/.test(word) ? word.replaceAll(",", "") : word;
  return (text) => text.includes(word) || plainSpelling(text).includes(figures);
}

/**
 * A test of whether a text answers `query`. Every text answers an empty one.
 * @param {string} query @returns {(text: string) => boolean}
 */
export function matcher(query) {
  const tests = plainSpelling(query.toLowerCase()).split(/\s+/).filter(Boolean).map(wordTest);
  return (text) => {
    const lower = tests.length ? text.toLowerCase() : "";
    return tests.every((test) => test(lower));
  };
}
