// Types only: browsers never load this file. The options are explained in docs/widget.md.

/**
 * @typedef {"typed" | "suggested" | "copied"} Origin
 * @typedef {{tags: string[], origins: Record<string, Origin>, rejected: string[]}} State
 * @typedef {{tag: string, score: number, reason: string, chosen: boolean}} Suggestion
 * @typedef {{id: string, logged: boolean, note: string | null, suggestions: Suggestion[]}} SuggestionResponse
 * @typedef {{name: string, uses: number}} Match
 * @typedef {HTMLElement | (() => string | HTMLElement | null)} TextSource
 */

/**
 * @typedef {object} Api A failed call rejects with an error that has the HTTP `status`.
 * @property {(body: object) => Promise<SuggestionResponse>} suggest
 * @property {(q: string) => Promise<{results: Match[], spelling: Match | null}>} complete
 * @property {(body: object, options?: {keepalive?: boolean}) => Promise<unknown>} sendEvents
 */

/**
 * @callback HttpApi
 * @param {{url?: string, headers?: Record<string, string>, collection?: string,
 *   key?: string, timeout?: number}} [options]
 * @returns {Api & {muteTag: (tag: string) => Promise<unknown>}}
 */

/**
 * @typedef {object} Outbox Durable storage for the events that the server has not acknowledged.
 * @property {(tagging: string, event: {id: string}) => void} add
 * @property {(events: {id: string}[]) => void} remove
 */

/**
 * @typedef {object} Options
 * @property {Api} [api]
 * @property {string} [delimiter]
 * @property {"taggit"} [format]
 * @property {TextSource} [title]
 * @property {TextSource} [description]
 * @property {string | number | (() => string | number | null)} [resource]
 * @property {string[]} [keywords]
 * @property {string} [tagging]
 * @property {boolean} [logging]
 * @property {Outbox} [outbox]
 * @property {boolean} [suggestions]
 * @property {boolean} [lazy]
 * @property {boolean} [reportSubmit]
 * @property {Record<string, string>} [labels]
 * @property {(state: State) => void} [onChange]
 * @property {(tag: string) => Promise<unknown>} [onMute]
 */

/**
 * @typedef {object} Handle
 * @property {string} tagging
 * @property {HTMLElement} element
 * @property {(tags: string[], origin?: Origin) => void} add
 * @property {(state: Partial<State>) => void} set
 * @property {() => boolean} commit
 * @property {() => void} sync
 * @property {() => boolean} isSpent
 * @property {() => void} refresh
 * @property {() => Promise<void>} flush
 * @property {() => void} focus
 * @property {() => void} destroy
 */

/**
 * @callback Attach
 * @param {HTMLInputElement} input
 * @param {Options & Partial<State>} [options]
 * @returns {Readonly<State> & Handle}
 */

/**
 * @typedef {object} Adapter Reads and changes the tags of a host page's own control.
 * @property {HTMLElement} element The visible control.
 * @property {() => string[]} getTags
 * @property {(tag: string) => void} addTag Does nothing if the control does not allow `tag`.
 * @property {(tag: string) => void} removeTag
 */

/**
 * @typedef {object} View What the controller needs from the widget or the suggestion panel.
 * @property {() => string[]} readTags Reads the form field.
 * @property {(tags: string[]) => void} [writeTags]
 * @property {(tag: string) => string | undefined} [validateTag] Returns an error message.
 * @property {(tag: string) => void} [onRemove]
 * @property {() => void} draw
 * @property {(response: SuggestionResponse | null) => void} showResponse
 */

export {};
