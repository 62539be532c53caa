// An event in the user's own spelling, each word coloured by the evidence that it carries.

const MOST_COLOURED_CHARACTERS = 5000;
const STRONG_EVIDENCE = 3;
const WORD_KINDS = ["word", "bigram", "prefix", "category"];

// Events and feature names are cut by this one pattern, so it only has to be no coarser than the
// model's own tokens. Scripts without spaces go character by character.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const TOKEN = new RegExp(String.raw`((?![${UNSPACED}])[\p{L}\p{N}](?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}\p{Cf}])*|\S[\p{M}\p{Cf}]*)`, "u");

const fold = (token) => token.normalize("NFKC").replace(/\p{DI}/gu, "").toUpperCase().toLowerCase();
const isToken = (_, index) => index % 2 === 1;
const tokensOf = (text) => text.split(TOKEN).filter(isToken).map(fold);

/** [dotted name, value] for every value in an event. */
function leaves(value, name = null) {
  if (value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item) => leaves(item, name));
  if (typeof value !== "object") return [[name, value]];
  return Object.entries(value).flatMap(([key, item]) => leaves(item, name === null ? key : `${name}.${key}`));
}

/** `evidence` is a natural log of the odds, and positive for the leading class. */
function coloured(text, evidence) {
  const share = Math.min(1, Math.sqrt(Math.abs(evidence) / STRONG_EVIDENCE)).toFixed(2);
  return el(`mark.chip.${evidence < 0 ? "against" : "for"}`, { vars: { share }, title: odds(evidence) }, text);
}

function odds(evidence) {
  if (Math.abs(evidence) === Infinity) return "decisive";
  return `×${Math.abs(evidence) < Math.log(10) ? Math.exp(Math.abs(evidence)).toFixed(2) : fromLog(Math.abs(evidence))}`;
}

/** A number from its natural log, which may be far beyond a float's range. Null is the log of 0. */
function fromLog(log) {
  if (log === null) return "0";
  const log10 = log / Math.LN10;
  if (Math.abs(log10) < 4) return (10 ** log10).toLocaleString("en", { maximumSignificantDigits: 3 });
  const exponent = Math.floor(log10 + 0.002); // so that 9.96 becomes 1.0, and not 10.0
  return `${(10 ** (log10 - exponent)).toFixed(1)}e${String(exponent).replace("-", "−")}`;
}

/** Each token's share of the features that cover it, or undefined where none does. */
function evidenceByToken(tokens, features) {
  const sums = tokens.map(() => undefined);
  for (const { kind, feature, evidence } of features) {
    const wanted = tokensOf(kind === "prefix" ? feature.slice(0, -1) : feature);
    const matches = (token = "", part) => (kind === "prefix" ? token.startsWith(part) : token === part);
    tokens.forEach((_, start) => {
      if (!wanted.every((part, offset) => matches(tokens[start + offset], part))) return;
      wanted.forEach((_, offset) => (sums[start + offset] = (sums[start + offset] ?? 0) + evidence / wanted.length));
    });
  }
  return sums;
}

function colouredText(text, features, unseen) {
  const pieces = text.slice(0, MOST_COLOURED_CHARACTERS).split(TOKEN);
  const tokens = pieces.filter(isToken).map(fold);
  const evidence = evidenceByToken(tokens, features.filter(({ kind }) => WORD_KINDS.includes(kind)));
  const strangers = new Set(unseen.flatMap(({ feature }) => tokensOf(feature)));
  const shown = pieces.map((piece, index) => {
    if (!isToken(piece, index)) return piece;
    const token = (index - 1) / 2;
    if (evidence[token] !== undefined) return coloured(piece, evidence[token]);
    return strangers.has(tokens[token]) ? el("span.unseen", { title: "Never seen, so skipped" }, piece) : piece;
  });
  return [shown, text.length > MOST_COLOURED_CHARACTERS && "…"];
}

/** `features` are the explanation's, each with its `evidence` added. */
function colouredEvent(event, features, unseen) {
  const [byField, unseenByField] = [features, unseen].map((list) => Map.groupBy(list, ({ field }) => field));
  const rows = [...Map.groupBy(leaves(event), ([field]) => field)].map(([field, entries]) => {
    const own = byField.get(field) ?? [];
    const text = entries.map(([, value]) => value).join(" ");
    const isNumber = own.some(({ kind }) => kind === "number" || kind === "bin");
    const shown = isNumber
      ? coloured(text, own.reduce((sum, { evidence }) => sum + evidence, 0))
      : colouredText(text, own, unseenByField.get(field) ?? []);
    return [el("dt", named(field)), el("dd", { dir: "auto" }, shown)];
  });
  return el("dl.event", rows);
}
