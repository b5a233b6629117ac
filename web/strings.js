// Translates strings, and formats dates and numbers, in the user's language.

/** @type {Record<string, string[]>} */
let translations = {};
let language = "en";
/** @type {string | undefined} */
let timeZone;

/**
 * @param {{language: string, strings: Record<string, string[]>}} catalog
 * @param {string | null} [zone]
 */
export function setCatalog(catalog, zone) {
  translations = catalog.strings;
  language = catalog.language;
  document.documentElement.lang = language;
  try {
    timeZone = new Intl.DateTimeFormat("en", { timeZone: zone ?? undefined }).resolvedOptions().timeZone;
  } catch {
    timeZone = undefined; // The browser does not know this time zone, so its own is used.
  }
}

/**
 * @param {string} message
 * @param {Record<string, string | number>} [values]
 */
export function say(message, values = {}) {
  return interpolate(translations[message]?.[0] ?? message, values);
}

/**
 * @param {string} singular
 * @param {string} plural
 * @param {number} count
 */
export function say_count(singular, plural, count) {
  const forms = translations[singular] ?? [singular, plural];
  const form = new Intl.PluralRules(language).select(count) === "one" ? forms[0] : forms.at(-1);
  return interpolate(form ?? plural, { count });
}

/** @param {number} value */
export function formatNumber(value) {
  return value.toLocaleString(language);
}

/**
 * A small amount gets more digits, so that it is not shown as zero.
 * @param {number} amount
 * @param {string} currency
 */
export function formatMoney(amount, currency) {
  const digits = amount > 0 && amount < 0.01 ? { maximumSignificantDigits: 2 } : {};
  return amount.toLocaleString(language, { style: "currency", currency, ...digits });
}

/** @param {string} day A date with no time, such as 2026-01-31. */
export function formatDay(day) {
  return new Date(day).toLocaleDateString(language, { dateStyle: "medium", timeZone: "UTC" });
}

/** @param {string} timestamp */
export function formatDate(timestamp) {
  return new Date(timestamp).toLocaleDateString(language, { dateStyle: "medium", timeZone });
}

/** @param {string} timestamp */
export function formatDateTime(timestamp) {
  return new Date(timestamp).toLocaleString(language, { dateStyle: "medium", timeStyle: "short", timeZone });
}

/**
 * @param {string} start
 * @param {string} end
 */
export function formatPeriod(start, end) {
  const format = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short", timeZone });
  return format.formatRange(new Date(start), new Date(end));
}

/**
 * @param {string} template
 * @param {Record<string, string | number>} values
 */
function interpolate(template, values) {
  return template.replace(/\{(\w+)\}/g, (whole, name) => {
    const value = values[name] ?? whole;
    return typeof value === "number" ? formatNumber(value) : value;
  });
}
