// Tag names, and the text that holds several of them.

// A "#" that starts a hashtag. "#1" is not one.
const HASHTAG_PREFIX = /^\s*#(?=\d*[\p{L}\p{So}])/u;

export const normalizeTag = (text) =>
  text.replace(/[\u200b\ufeff]/g, "").replace(/[\s\p{Cc}]+/gu, " ").trim().normalize();

/** Return the key by which tags are compared. It equals the server's `make_tag_key`. */
export const makeTagKey = (text) => normalizeTag(text.toLowerCase());

export const isSameTag = (first, second) => makeTagKey(first) === makeTagKey(second);

/** Split `text` as CSV, keeping the quotes. If `isPartial`, an open quote runs to the end. */
export function splitTokens(text, separators, isPartial) {
  const ends = `\n\r${separators.replace(/[\\\]^-]/g, "\\$&")}`;
  const quoted = ` *"(?:[^"]|"")*(?:" *${isPartial ? "|$" : ""})`;
  const pattern = new RegExp(`[${ends}](${quoted}|[^${ends}]*)(?=[${ends}]|$)`, "g");
  return [...`\n${text}`.matchAll(pattern)].map((match) => match[1]);
}

export const unquote = (token) =>
  token.trim().match(/^"((?:[^"]|"")*)"$/)?.[1].replaceAll('""', '"') ?? token;

export const isHashtag = (token) => HASHTAG_PREFIX.test(token);

/** Split a token such as "#rain #storm" before each "#". Any other token is returned whole. */
export const splitHashtags = (token) => (isHashtag(token) ? token.trimStart().split(/\s+(?=#)/) : [token]);

/** Return the tag that a typed token stands for. Quotes preserve a leading "#". */
export const parseToken = (token) => unquote(token.replace(HASHTAG_PREFIX, ""));

/** Return the functions that convert between tags and the value of the text field `field`. */
export function createFormat(field, { delimiter = ",", format }) {
  const separator = delimiter.trim() || delimiter;
  const isTaggit = format === "taggit";
  const isDjango = isTaggit || field.id.startsWith("id_") || field.form?.elements.csrfmiddlewaretoken;

  /** Return the separator of `text`: django-taggit splits on spaces unless there is a comma. */
  const getSeparator = (text) =>
    isTaggit && !text.replace(/"[^"]*"/g, "").includes(",") ? " " : separator;

  function quote(tag, isOnlyTag) {
    const isAmbiguous = isOnlyTag && isDjango && separator === "," && tag.includes(" ");
    const needsQuotes = isAmbiguous || tag.startsWith('"') || tag.includes(separator);
    return needsQuotes ? `"${tag.replaceAll('"', '""')}"` : tag;
  }

  return {
    separator,
    getSeparator,
    quote,
    parse: (text) => splitTokens(text, getSeparator(text)).map(unquote).filter(makeTagKey),
    serialize: (tags) => tags.map((tag) => quote(tag, tags.length === 1)).join(delimiter),
    /** django-taggit has no escape for a double quote. */
    canEncode: (tag) => !(isTaggit && tag.includes('"')),
    fitsMaxLength: (text) => field.maxLength < 0 || text.length <= field.maxLength,
  };
}
