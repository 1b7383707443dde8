import { setValue } from "../dom.js";
import { createFormat, isHashtag, isSameTag, parseToken, splitHashtags, splitTokens, makeTagKey } from "../tags.js";

/** Drive an <input> or <textarea>. An added tag is appended, and the user's text is kept as it is. */
export function createTextAdapter(field, options) {
  const format = createFormat(field, options);
  let temporaryText; // The value, if its trailing delimiter is to be removed on blur.
  const getTokens = () =>
    splitTokens(field.value, format.getSeparator(field.value))
      .flatMap(splitHashtags)
      .map((token) => token.trim())
      .filter(makeTagKey);

  /** Return the delimiter in use: hashtags, and django-taggit's words, are separated by spaces. */
  function getDelimiter() {
    const text = field.value, isSpaced = format.getSeparator(text) === " " && getTokens().length > 1;
    return isSpaced || (isHashtag(text) && !text.includes(format.separator)) ? " " : (options.delimiter ?? ",");
  }

  function stripTrailingDelimiter(delimiter) {
    const text = field.value.trimEnd(), separator = delimiter.trim();
    return separator && text.endsWith(separator) ? text.slice(0, -separator.length) : text;
  }

  /**
   * Set the field to `text`, followed by `delimiter` if the user had ended with one. While the field
   * has focus it gets one in any case, so that further typing starts a new tag.
   */
  function writeText(text, delimiter) {
    const hadDelimiter = field.value !== stripTrailingDelimiter(delimiter), openText = text + delimiter;
    const isDelimiterTemporary = field.value === temporaryText || !hadDelimiter;
    const isOpen = text && format.fitsMaxLength(openText) && (!isDelimiterTemporary || field.matches(":focus"));
    temporaryText = isOpen && isDelimiterTemporary ? openText : undefined;
    setValue(field, isOpen ? openText : text);
    field.addEventListener("blur", removeTemporaryDelimiter, { once: true });
  }

  function removeTemporaryDelimiter() {
    // When the window loses focus, the field stays the active element.
    if (field.value !== temporaryText || document.activeElement === field) return;
    setValue(field, stripTrailingDelimiter(getDelimiter()));
  }

  return {
    element: field,
    getTags: () => getTokens().map(parseToken),
    addTag(tag) {
      const delimiter = getDelimiter(), prefix = stripTrailingDelimiter(delimiter);
      const token = isHashtag(prefix) && !/[\s,]/.test(tag)
        ? `#${tag}`
        : createFormat(field, { ...options, delimiter }).quote(tag, !prefix);
      const text = prefix ? prefix + delimiter + token : token;
      // A quoted tag cannot follow hashtags, unless spaces are the field's separator anyway.
      const isReadable = delimiter !== " " || token[0] !== '"' || format.getSeparator(text) === " ";
      if (isReadable && format.canEncode(tag) && format.fitsMaxLength(text)) writeText(text, delimiter);
    },
    removeTag(tag) {
      const delimiter = getDelimiter();
      const tokens = getTokens().filter((token) => !isSameTag(parseToken(token), tag));
      const isOnlyTag = tokens.length === 1 && !isHashtag(tokens[0]);
      writeText(isOnlyTag ? format.quote(parseToken(tokens[0]), true) : tokens.join(delimiter), delimiter);
    },
  };
}
