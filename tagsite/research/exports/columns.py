"""Every exported column. The headers, the manifest and the data dictionary derive from these."""

from typing import NamedTuple


class Column(NamedTuple):
    name: str
    type: str
    meaning: str


TAGGING_ID = Column("tagging", "text", "One person describing one resource")
COLLECTION = Column("collection", "text", "The collection's slug")
TAG = Column("tag", "text", "The tag's name at the time, or a `hidden:` token")
ACTION = Column("action", "text", "`unseen`, `ignored`, `accepted`, `rejected` or `typed`")
SEEN = Column("seen", "boolean", "It was on screen, or was clicked")
KEPT = Column("kept", "boolean", "It is among the saved tags. Empty if nothing was saved")
CONTRIBUTOR = Column("contributor", "text", "For interleaving: the arm that contributed the tag")

TAGGING = (
    TAGGING_ID,
    COLLECTION,
    Column("tagger", "text", "A pseudonym, the same in every export of this site"),
    Column("client", "text", "`page`, `embedded` or `extension`"),
    Column("staff", "boolean", "The tagger was staff at the time"),
    Column("simulated", "boolean", "The simulator made it"),
    Column("status", "text", "`saved`, `open`, or `abandoned` after a day without activity"),
    Column("experiment", "text", "The experiment's short name, if any"),
    Column("arm", "text", "The arm's name. Empty outside an experiment, and for interleaving"),
    Column("started_at", "time", "When the tagging began. Date filters go by this"),
)
LIST = (
    Column("list", "text", "One answer from the recommender"),
    Column("served_at", "time", "When it was served"),
    Column("method", "text", "The method, `interleaved`, or `none`. Empty if there was no model"),
    Column("snapshot", "integer", "The build of the model"),
    Column("fallback", "boolean", "The wanted model could not answer"),
    Column("latency_ms", "number", "Time taken to make the list"),
    Column("entered", "array", "The tags in the field when it was asked for"),
)
ENTRY = (
    Column("position", "integer", "From 1. An empty list has one row, empty from here on"),
    TAG,
    Column("score", "number", "The method's score. Methods do not share a scale"),
    Column("chosen", "boolean", "It was above the method's cut"),
    SEEN,
    ACTION,
    KEPT,
    CONTRIBUTOR,
)
FIRST_LIST = (
    Column("method", "text", "The method of the first list"),
    Column("snapshot", "integer", "The snapshot of the first list"),
)
TAG_ACTION = (*FIRST_LIST, TAG, SEEN, ACTION, KEPT, CONTRIBUTOR)
OUTCOME = (
    *FIRST_LIST,
    Column("resource", "text", "A pseudonym, if the resource is known"),
    Column("saved_at", "time", "When it was saved. If it was not, empty from here to `seconds`"),
    Column("confirmed", "boolean", "A server reported the save, not only a browser"),
    Column("tags", "array", "The saved tags"),
    Column(
        "origins",
        "array",
        "For each: `typed`, `suggested`, `copied`, or `earlier` if an edit found it there",
    ),
    Column("saved_tags", "integer", "How many tags were saved, not counting `earlier` ones"),
    Column("suggested_tags", "integer", "Those of them that were accepted in this tagging"),
    Column("new_tags", "integer", "Those of them that no other public resource carried"),
    Column("timed_tags", "integer", "Those of them that were not copied. 0 if there was no list"),
    Column("seconds", "number", "From the first list to the save, with pauses cut to a minute"),
)
EDIT = Column("edit", "boolean", "The tagger had already saved the resource")
WHOLE_LIST = (
    Column("rejected", "array", "The tags that were not to be offered"),
    Column("tags", "array", "The suggestions, best first"),
    Column("scores", "array", "Their scores"),
    Column("chosen", "integer", "How many were above the method's cut"),
    Column("contributors", "array", "For interleaving: the arm that contributed each of `tags`"),
    Column("snapshots", "array", "For interleaving: the snapshot of each of the two arms"),
)
EVENT = (
    Column("event", "text", "The id that the client gave it"),
    Column("sequence", "integer", "The client's count. It starts again after a page reload"),
    Column("list", "text", "The list that it is about, if any"),
    Column("kind", "text", "`seen`, `accept`, `reject`, `undo`, `typed` or `removed`"),
    Column("tag", "text", "The tag in lower case, or a `hidden:` token"),
    Column("count", "integer", "For `seen`: how many of the first entries were on screen"),
    Column("client_time", "time", "When it happened, by the client's clock"),
    Column("server_time", "time", "When it arrived"),
)
MERGE = (
    COLLECTION,
    Column("tag", "text", "A tag that was merged or renamed"),
    Column("reads_as", "text", "The tag that it reads as now"),
    Column("merged_at", "time", "Since when"),
)
POST = (
    Column("user", "text", "A pseudonym, not the one in the log. Empty if the post has no user"),
    Column("resource", "text", "A pseudonym, not the one in the log"),
    Column("time", "time", "When it was last tagged, if known"),
    Column("title", "text", "The resource's title"),
    Column("tags", "array", "Its tags as they read now, without blocked or proposed ones"),
    Column("description", "text", "The resource's description"),
)
DICTIONARY = (
    Column("table", "text", "A table"),
    Column("column", "text", "One of its columns"),
    Column(
        "type", "text", "`text`, `integer`, `number`, `boolean`, `time` (UTC) or `array` (JSON)"
    ),
    Column("meaning", "text", "What it holds"),
)
