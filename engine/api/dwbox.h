// dwbox.h: libdwbox, an engine for Dogwood policies: Cedar rules that can ask about earlier events.
//
//     cc program.c $(pkg-config --cflags --libs dwbox)
//
// Compile a policy, make an engine for it, and submit each event to that. The library only decides:
// it keeps its history in memory, reads no file, starts no thread or program, prints nothing and
// never exits. It has no global state. A policy is immutable, and any number of threads may share
// it; an engine takes one call at a time.
//
// Unless a comment says otherwise, what is passed in is borrowed only for the call.
#ifndef DWBOX_H
#define DWBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DWBOX_API __attribute__((visibility("default")))

// Such as "0.1.0".
DWBOX_API const char *dwbox_version(void);

enum dwbox_status {
    DWBOX_OK,
    // A text, an event or a saved state is wrong; or an event cannot be decided, as a provider
    // failed or a rule's state was lost to the state limit.
    DWBOX_INVALID,
    DWBOX_NO_MEMORY,
};

// Frees what a function gave the caller through a `char **` or `void **`. NULL is fine.
DWBOX_API void dwbox_free(void *memory);

// Policies ---------------------------------------------------------------------------------------

struct dwbox_policy;

// Texts, each ending in a NUL. All but `policy` may be NULL.
struct dwbox_sources {
    const char *policy;       // Its `import`s may name only the built-in rule packs.
    const char *policy_name;  // What findings call it; "policy.dw" by default.
    const char *schema;       // A Cedar schema in either syntax; by default the Box vocabulary.
    const char *event_schema; // By default Dogwood's, or with no `schema` the Box vocabulary's.
    const char *providers;    // The declarations of providers.json.
    const char *entities;     // Cedar's JSON entity list, which every event then sees.
};

// Parses, validates and compiles. Unless `findings` is NULL, it gets the errors and warnings, each
// with its place, a caret and a hint; or NULL if there are none.
DWBOX_API enum dwbox_status dwbox_compile(const struct dwbox_sources *sources,
                                          struct dwbox_policy **policy, char **findings);
// The same checks, keeping nothing.
DWBOX_API enum dwbox_status dwbox_validate(const struct dwbox_sources *sources, char **findings);
// Engines keep their own hold on a policy, so this may come at any time. NULL is fine.
DWBOX_API void dwbox_policy_free(struct dwbox_policy *policy);

// Values -----------------------------------------------------------------------------------------

enum dwbox_kind {
    DWBOX_NULL,     // Absent. A zeroed value is null.
    DWBOX_BOOL,     // number: 0 or 1
    DWBOX_LONG,     // number
    DWBOX_STRING,   // text, count: any bytes
    DWBOX_ENTITY,   // type; text, count: its id
    DWBOX_SET,      // items, count: in any order
    DWBOX_RECORD,   // fields, count: in any order
    DWBOX_DECIMAL,  // number: ten-thousandths
    DWBOX_DATETIME, // number: milliseconds since 1970
    DWBOX_DURATION, // number: milliseconds
    DWBOX_IP,       // text, count: as the argument of ip()
};

// It owns nothing. Values nest at most 64 deep. A `text` from the library has a NUL after it.
struct dwbox_value {
    enum dwbox_kind kind;
    int64_t number;
    const char *type, *text;
    const struct dwbox_value *items;
    const struct dwbox_field *fields;
    size_t count;
};

struct dwbox_field {
    const char *name;
    struct dwbox_value value;
};

DWBOX_API struct dwbox_value dwbox_bool(bool truth);
DWBOX_API struct dwbox_value dwbox_long(int64_t number);
DWBOX_API struct dwbox_value dwbox_string(const char *text);
DWBOX_API struct dwbox_value dwbox_entity(const char *type, const char *id);
DWBOX_API struct dwbox_value dwbox_set(const struct dwbox_value *items, size_t count);
DWBOX_API struct dwbox_value dwbox_record(const struct dwbox_field *fields, size_t count);

// Engines ----------------------------------------------------------------------------------------

struct dwbox_engine;

// One step of an information provider: `provider(arguments)`, or `input.method(arguments)`.
struct dwbox_call {
    const char *provider;
    const char *method; // Or NULL.
    struct dwbox_value input;
    const struct dwbox_value *arguments; // One whose path did not resolve is null.
    size_t argument_count;
};

// A zeroed value is the default.
struct dwbox_options {
    // Bytes of temporal state; 1 GiB by default. Past it the engine denies rather than forget.
    size_t state_limit;
    // Skips a rule that raises an error, as Cedar does. By default any error denies.
    bool skip_erring_rules;
    // Answers provider calls; false denies the event. What `result` points to must last until the
    // next call or the end of dwbox_submit. It must not call this engine.
    bool (*provide)(void *context, const struct dwbox_call *call, struct dwbox_value *result);
    void *context;
};

// Starts with an empty history. `options` may be NULL. If the policy is too large for an engine,
// dwbox_compile has already said so, so this fails only for want of memory.
DWBOX_API enum dwbox_status dwbox_engine_new(struct dwbox_policy *policy,
                                             const struct dwbox_options *options,
                                             struct dwbox_engine **engine);
// NULL is fine.
DWBOX_API void dwbox_engine_free(struct dwbox_engine *engine);

// Why the last call on this engine did not return DWBOX_OK. It lasts until the next call.
DWBOX_API const char *dwbox_message(const struct dwbox_engine *engine);

struct dwbox_event {
    uint64_t id; // The caller's name for it, which `because` gives back.
    // Nanoseconds from any fixed moment, or 0 for the time since 1970. Order is the order of
    // submission: a time before the last event's counts as just after it.
    int64_t time;
    struct dwbox_value action; // An entity, such as Box::Action::"fs:read".
    const char *kind;          // "request" by default; "response", "error", or the event schema's.
    struct dwbox_value principal, resource; // Entities.
    struct dwbox_value context;             // A record, with `input` and, in a response, `output`.
    // What predicates read is the context, `callerPrincipal`, `callerResource` and the fields of
    // this record, which may be null. These win.
    struct dwbox_value logged;
};

// What it points to belongs to the engine, and lasts until the next call on it.
struct dwbox_result {
    bool decided; // False for a kind of event that is only recorded.
    bool allowed;
    // The satisfied forbids of a denial, or the satisfied permits: each @id, or else `policy_N`.
    const char *const *rules;
    size_t rule_count;
    const char *const *errors; // Those that rules raised.
    size_t error_count;
    // Up to 8 events that make the first forbid's temporal conditions true.
    const uint64_t *because;
    size_t because_count;
};

// Checks the event against the schemas, adds it to the history and, if its kind decides, decides
// it. On any failure `result->allowed` is false, and the event may be missing from the history: so
// submit a response before its effect, and withhold the effect if that fails.
DWBOX_API enum dwbox_status dwbox_submit(struct dwbox_engine *engine,
                                         const struct dwbox_event *event,
                                         struct dwbox_result *result);

// Swaps the policy. Temporal conditions that both policies have keep their state, and new ones
// start empty. On failure nothing has changed.
DWBOX_API enum dwbox_status dwbox_reload(struct dwbox_engine *engine, struct dwbox_policy *policy);

// The temporal state as bytes, for dwbox_restore in this or a later process.
DWBOX_API enum dwbox_status dwbox_save(struct dwbox_engine *engine, void **bytes, size_t *size);
// Replaces the state, by the rules of a reload. On failure nothing has changed.
DWBOX_API enum dwbox_status dwbox_restore(struct dwbox_engine *engine, const void *bytes,
                                          size_t size);

#ifdef __cplusplus
}
#endif

#endif
