// lang/syntax/tree.h: a policy file as it was written, before names and macros mean anything.
//
// The grammar builds only these uniform nodes. Text is not decoded yet, because a macro's argument
// takes its meaning from where the body uses it.
#pragma once

#include "lang/diag.h"

// Each comment lists the children.
enum dw_node_kind {
    DW_NODE_GROUP,      // any number
    DW_NODE_IMPORT,     // string; `detail`: the file, once it is loaded
    DW_NODE_DEF,        // name, parameters, body (absent after a syntax error); `detail`: temporal
    DW_NODE_RULE,       // annotations, scope, clauses; `detail`: forbid
    DW_NODE_ANNOTATION, // name, optional string
    DW_NODE_CLAUSE,     // expression; `detail`: unless

    DW_NODE_NAME,      // With its `::` or `.` parts.
    DW_NODE_PARAMETER, // `?name`
    DW_NODE_PRIVATE,   // `$name`
    DW_NODE_STRING,
    DW_NODE_NUMBER,
    DW_NODE_INTERVAL,
    DW_NODE_BOOL, // `detail`: its value
    DW_NODE_WILDCARD,
    DW_NODE_UID,    // name, string
    DW_NODE_LIST,   // items
    DW_NODE_RECORD, // key, value, key, value…
    DW_NODE_CALL,   // name, arguments

    DW_NODE_AND,      // operands
    DW_NODE_OR,       // operands
    DW_NODE_NOT,      // operand
    DW_NODE_NEGATE,   // operand
    DW_NODE_BINARY,   // left, right; `detail`: an enum dw_operator
    DW_NODE_IF,       // test, then, else
    DW_NODE_ATTR,     // operand, name
    DW_NODE_INDEX,    // operand, key
    DW_NODE_METHOD,   // receiver, name, arguments
    DW_NODE_HAS,      // operand, path
    DW_NODE_LIKE,     // operand, pattern
    DW_NODE_IS,       // operand, name, optional ancestor
    DW_NODE_TEMPORAL, // condition

    DW_NODE_EVENT,         // uid, kind
    DW_NODE_PREDICATE,     // an event, parameter or predicate; arguments
    DW_NODE_ARGUMENT,      // name, term
    DW_NODE_LIKE_ARGUMENT, // name, patterns, optional exceptions
    DW_NODE_FORMERLY,      // window, condition
    DW_NODE_PREVIOUS,      // window, condition
    DW_NODE_EVER,          // condition
    DW_NODE_SINCE,         // window, left, right
    DW_NODE_EXISTS,        // binder, condition
    DW_NODE_TP,            // variable
    DW_NODE_COUNT,         // binders, condition
    DW_NODE_SUM,           // binders, condition, variable
    DW_NODE_BINDER,        // variable, name
    DW_NODE_REFERENCE,     // A variable, or a path such as `context.input.path`.
};

// The limit of the arena that holds the trees of one policy.
enum { DW_TREE_BYTES_MAX = 72 << 20 };

struct dw_range {
    uint32_t start, end;
};

struct dw_node {
    uint8_t kind, detail;
    bool parenthesized;
    struct dw_range range;
    uint32_t count;
    struct dw_node *first, *last, *next;
};

// The top-level items of `source`, as a group. Each syntax error is reported and drops its item.
// NULL, with a finding, if the arena runs out.
struct dw_node *dw_tree_read(struct dw_arena *arena, const struct dw_source *source,
                             bool ever_is_macro, struct dw_diags *diags);
