// Cedar 4 and Dogwood 1.2, with `import`, `ever` and `like` in predicates.
//
// There are no error rules: reader.c starts the parser again after an error, at a place that it
// picks by looking further ahead than a grammar can.

%require "3.6"
%define api.prefix {dw_grammar_}
%define api.pure full
%define api.token.prefix {DW_T_}
%define api.token.raw
%define api.location.type {struct dw_range}
%define api.value.type union
%define lr.type ielr
%define parse.error custom
%locations
%param {struct dw_reader *reader}
%expect 0

%code requires {
#include "lang/syntax/tree.h"
struct dw_reader;
}

%code provides {
int dw_grammar_lex(DW_GRAMMAR_STYPE *value, struct dw_range *range, struct dw_reader *reader);
void dw_grammar_error(const struct dw_range *range, struct dw_reader *reader, const char *message);
}

%code {
#include "lang/ast.h"
#include "lang/syntax/reader.h"

#define YYMAXDEPTH 20000
#define YYLLOC_DEFAULT(whole, parts, count)                                                  \
    ((whole) = (struct dw_range){ (count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end, \
                                  YYRHSLOC(parts, count).end })

#define ADD dw_node_add
#define MARKED(kind, detail, range) dw_node_new(reader, DW_NODE_##kind, (detail), (range))
#define LEAF(kind, range) MARKED(kind, 0, range)
#define NODE1(kind, range, a) ADD(LEAF(kind, range), a)
#define NODE2(kind, range, a, b) ADD(NODE1(kind, range, a), b)
#define NODE3(kind, range, a, b, c) ADD(NODE2(kind, range, a, b), c)
#define BINARY(range, left, op, right) ADD(ADD(MARKED(BINARY, op, range), left), right)

static struct dw_node *recast(struct dw_node *group, enum dw_node_kind kind, struct dw_range range)
{
    group->kind = (uint8_t)kind;
    group->range = range;
    return group;
}

static struct dw_node *parenthesized(struct dw_node *node)
{
    node->parenthesized = true;
    return node;
}

// Keeps `a && b && c` flat, however long it is.
static struct dw_node *chain(struct dw_reader *reader, enum dw_node_kind kind,
                             struct dw_range range, struct dw_node *left, struct dw_node *right)
{
    if (left->kind != kind)
        left = ADD(dw_node_new(reader, kind, 0, range), left);
    left->range = range;
    return ADD(left, right);
}

// Added before its body is read, so that calls of a broken macro are not reported as unknown.
static struct dw_node *start_def(struct dw_reader *reader, bool temporal, struct dw_range name)
{
    struct dw_node *def = ADD(MARKED(DEF, temporal, name), LEAF(NAME, name));
    ADD(reader->items, def);
    return def;
}
}

// Error messages quote these names.
%token END 0 "the end of the file"
%token NAME "a name" PARAMETER "a `?parameter`" PRIVATE "a `$variable`"
%token STRING "a string" NUMBER "a number" INTERVAL "a length of time"
%token PERMIT "permit" FORBID "forbid" WHEN "when" UNLESS "unless" DEF "def" IMPORT "import"
%token CEDAR "cedar" TEMPORAL "temporal" GUARDRAILS "guardrails"
%token TRUE "true" FALSE "false" IF "if" THEN "then" ELSE "else"
%token IN "in" IS "is" HAS "has" LIKE "like" EXCEPT "except"
%token FORMERLY "formerly" PREVIOUS "previous" EVER "ever" SINCE "since" WITHIN "within"
%token EXISTS "exists" TP "tp" COUNT "count" SUM "sum" FOR "for" WHERE "where"
%token AT "@" DOT "." COMMA "," SEMICOLON ";" COLON ":" COLONS "::"
%token OPEN_PAREN "(" CLOSE_PAREN ")" OPEN_BRACE "{" CLOSE_BRACE "}"
%token OPEN_BRACKET "[" CLOSE_BRACKET "]"
%token EQ "==" NE "!=" LT "<" LE "<=" GT ">" GE ">=" AND "&&" OR "||" NOT "!"
%token PLUS "+" MINUS "-" STAR "*"
%token STRAY RESUME

// Dogwood defines temporal conditions by a greedy grammar, in which the body of `exists` or `where`
// takes all that it can. So a rule marked GREEDY gives way to any token that can continue it, and
// only one marked FINAL does not.
%precedence GREEDY
%precedence "&&" "since" "==" "!=" "<" "<=" ">" ">=" "+" "-" "*" ")"
%precedence FINAL

%type <int> effect comparator relation_operator sign
%type <struct dw_node *> cedar_def temporal_def parameters parameter_list annotations annotation
%type <struct dw_node *> clauses clause clause_body block uid string
%type <struct dw_node *> expr or and relation add multiply unary not negate member primary
%type <struct dw_node *> exprs expr_list fields field_list
%type <struct dw_node *> cond item negation unit atom plain_cond predicate event window
%type <struct dw_node *> arguments argument_list argument compare value value_product
%type <struct dw_node *> operand product factor term either aggregate binders binder variable
%type <struct dw_node *> factors factor_list call_arguments call_argument_list call_argument

%%

file: items | RESUME clauses ";" items { (void)$2; }

items: %empty | items top_item

top_item
    : annotations effect "(" exprs ")" clauses ";"
        {
            struct dw_range range = { $1->count ? $1->first->range.start : @2.start, @7.end };
            $4->range = (struct dw_range){ @2.start, @5.end };
            ADD(reader->items, ADD(ADD(ADD(MARKED(RULE, $2, range), $1), $4), $6));
        }
    | cedar_def "(" parameters ")" "{" expr "}" ";"           { ADD(ADD($1, $3), $6); }
    | temporal_def "(" parameters ")" "{" cond "}" ";"        { ADD(ADD($1, $3), $6); }
    | temporal_def "(" parameters ")" "{" value "}" ";"       { ADD(ADD($1, $3), $6); }
    | "import" string ";"                     { ADD(reader->items, NODE1(IMPORT, @$, $2)); }

cedar_def: "def" "cedar" NAME                 { $$ = start_def(reader, false, @3); }
temporal_def: "def" "temporal" NAME           { $$ = start_def(reader, true, @3); }

parameters: %empty { $$ = LEAF(GROUP, @$); } | parameter_list
parameter_list
    : PARAMETER                               { $$ = NODE1(GROUP, @$, LEAF(PARAMETER, @1)); }
    | parameter_list "," PARAMETER            { $$ = ADD($1, LEAF(PARAMETER, @3)); }

annotations: %empty { $$ = LEAF(GROUP, @$); } | annotations annotation { $$ = ADD($1, $2); }
annotation
    : "@" NAME                                { $$ = NODE1(ANNOTATION, @$, LEAF(NAME, @2)); }
    | "@" NAME "(" string ")"                 { $$ = NODE2(ANNOTATION, @$, LEAF(NAME, @2), $4); }

effect: "permit" { $$ = false; } | "forbid" { $$ = true; }

clauses: %empty { $$ = LEAF(GROUP, @$); } | clauses clause { $$ = ADD($1, $2); }
clause
    : "when" clause_body                      { $$ = ADD(MARKED(CLAUSE, false, @$), $2); }
    | "unless" clause_body                    { $$ = ADD(MARKED(CLAUSE, true, @$), $2); }
clause_body: block | "{" expr "}" { $$ = $2; } | "guardrails" "{" expr "}" { $$ = $3; }
block: "temporal" "{" cond "}"                { $$ = NODE1(TEMPORAL, @$, $3); }

path: NAME | path "::" NAME
dotted: NAME | dotted "." NAME
string: STRING                                { $$ = LEAF(STRING, @1); }
uid: path "::" string                         { $$ = NODE2(UID, @$, LEAF(NAME, @1), $3); }

comparator
    : "==" { $$ = DW_EQ; } | "!=" { $$ = DW_NE; }
    | "<" { $$ = DW_LT; } | "<=" { $$ = DW_LE; }
    | ">" { $$ = DW_GT; } | ">=" { $$ = DW_GE; }
sign: "+" { $$ = DW_ADD; } | "-" { $$ = DW_SUB; }

// Cedar expressions.

expr: or | "if" expr "then" expr "else" expr  { $$ = NODE3(IF, @$, $2, $4, $6); }
or: and | or "||" and                         { $$ = chain(reader, DW_NODE_OR, @$, $1, $3); }
and: relation | and "&&" relation             { $$ = chain(reader, DW_NODE_AND, @$, $1, $3); }

relation
    : add
    | add relation_operator add               { $$ = BINARY(@$, $1, $2, $3); }
    | add "has" add                           { $$ = NODE2(HAS, @$, $1, $3); }
    | add "like" add                          { $$ = NODE2(LIKE, @$, $1, $3); }
    | add "is" path                           { $$ = NODE2(IS, @$, $1, LEAF(NAME, @3)); }
    | add "is" path "in" add                  { $$ = NODE3(IS, @$, $1, LEAF(NAME, @3), $5); }
relation_operator: comparator | "in"          { $$ = DW_IN; }

add: multiply | add sign multiply             { $$ = BINARY(@$, $1, $2, $3); }
multiply: unary | multiply "*" unary          { $$ = BINARY(@$, $1, DW_MUL, $3); }

unary: member | not | negate
not: "!" member { $$ = NODE1(NOT, @$, $2); } | "!" not { $$ = NODE1(NOT, @$, $2); }
negate: "-" member { $$ = NODE1(NEGATE, @$, $2); } | "-" negate { $$ = NODE1(NEGATE, @$, $2); }

member
    : primary
    | member "." NAME                         { $$ = NODE2(ATTR, @$, $1, LEAF(NAME, @3)); }
    | member "." NAME "(" exprs ")"           { $$ = NODE3(METHOD, @$, $1, LEAF(NAME, @3), $5); }
    | member "[" expr "]"                     { $$ = NODE2(INDEX, @$, $1, $3); }

primary
    : string | uid | block
    | NUMBER                                  { $$ = LEAF(NUMBER, @1); }
    | "true"                                  { $$ = MARKED(BOOL, true, @1); }
    | "false"                                 { $$ = MARKED(BOOL, false, @1); }
    | PARAMETER                               { $$ = LEAF(PARAMETER, @1); }
    | path                                    { $$ = LEAF(NAME, @1); }
    | path "(" exprs ")"                      { $$ = NODE2(CALL, @$, LEAF(NAME, @1), $3); }
    | "(" expr ")"                            { $$ = parenthesized($2); }
    | "[" exprs "]"                           { $$ = recast($2, DW_NODE_LIST, @$); }
    | "{" fields "}"                          { $$ = recast($2, DW_NODE_RECORD, @$); }

exprs: %empty { $$ = LEAF(GROUP, @$); } | expr_list | expr_list "," { $$ = $1; }
expr_list: expr { $$ = NODE1(GROUP, @$, $1); } | expr_list "," expr { $$ = ADD($1, $3); }

fields: %empty { $$ = LEAF(GROUP, @$); } | field_list | field_list "," { $$ = $1; }
field_list
    : expr ":" expr                           { $$ = NODE2(GROUP, @$, $1, $3); }
    | field_list "," expr ":" expr            { $$ = ADD(ADD($1, $3), $5); }

// Temporal conditions. A call or a parameter is `either` a condition or a value, and what follows
// it decides which; a `value` is an operand that cannot be a condition.

cond: item | cond "&&" item                   { $$ = chain(reader, DW_NODE_AND, @$, $1, $3); }
item
    : negation %prec GREEDY
    | negation "since" window atom            { $$ = NODE3(SINCE, @$, $3, $1, $4); }
negation: unit | "!" negation                 { $$ = NODE1(NOT, @$, $2); }

unit
    : plain_cond
    | either %prec GREEDY
    | "formerly" window atom                  { $$ = NODE2(FORMERLY, @$, $2, $3); }
    | "previous" window atom                  { $$ = NODE2(PREVIOUS, @$, $2, $3); }
    | "ever" atom                             { $$ = NODE1(EVER, @$, $2); }
    | "exists" binder "." cond %prec GREEDY   { $$ = NODE2(EXISTS, @$, $2, $4); }
atom: plain_cond | either %prec FINAL

plain_cond
    : predicate | compare
    | "(" cond ")"                            { $$ = parenthesized($2); }
    | "tp" "(" variable ")"                   { $$ = NODE1(TP, @$, $3); }

window
    : "within" INTERVAL                       { $$ = LEAF(INTERVAL, @2); }
    | "within" PARAMETER                      { $$ = LEAF(PARAMETER, @2); }

predicate
    : event "{" arguments "}"                 { $$ = NODE2(PREDICATE, @$, $1, $3); }
    | PARAMETER "{" arguments "}"             { $$ = NODE2(PREDICATE, @$, LEAF(PARAMETER, @1), $3); }
    | predicate "{" arguments "}"             { $$ = NODE2(PREDICATE, @$, $1, $3); }
event: uid "::" NAME                          { $$ = NODE2(EVENT, @$, $1, LEAF(NAME, @3)); }

arguments: %empty { $$ = LEAF(GROUP, @$); } | argument_list
argument_list
    : argument                                { $$ = NODE1(GROUP, @$, $1); }
    | argument_list "," argument              { $$ = ADD($1, $3); }
argument
    : dotted ":" operand                      { $$ = NODE2(ARGUMENT, @$, LEAF(NAME, @1), $3); }
    | dotted "like" factor                    { $$ = NODE2(LIKE_ARGUMENT, @$, LEAF(NAME, @1), $3); }
    | dotted "like" factor "except" factor
        { $$ = NODE3(LIKE_ARGUMENT, @$, LEAF(NAME, @1), $3, $5); }

compare
    : value comparator operand %prec GREEDY   { $$ = BINARY(@$, $1, $2, $3); }
    | either comparator operand %prec GREEDY  { $$ = BINARY(@$, $1, $2, $3); }

value
    : value_product
    | value sign product                      { $$ = BINARY(@$, $1, $2, $3); }
    | either sign product                     { $$ = BINARY(@$, $1, $2, $3); }
value_product
    : term
    | value_product "*" factor                { $$ = BINARY(@$, $1, DW_MUL, $3); }
    | either "*" factor                       { $$ = BINARY(@$, $1, DW_MUL, $3); }

operand
    : product %prec GREEDY
    | operand sign product %prec GREEDY       { $$ = BINARY(@$, $1, $2, $3); }
product: factor | product "*" factor          { $$ = BINARY(@$, $1, DW_MUL, $3); }
factor: term | either

term
    : string | uid | aggregate
    | NUMBER                                  { $$ = LEAF(NUMBER, @1); }
    | "-" NUMBER                              { $$ = NODE1(NEGATE, @$, LEAF(NUMBER, @2)); }
    | "true"                                  { $$ = MARKED(BOOL, true, @1); }
    | "false"                                 { $$ = MARKED(BOOL, false, @1); }
    | "*"                                     { $$ = LEAF(WILDCARD, @1); }
    | PRIVATE                                 { $$ = LEAF(PRIVATE, @1); }
    | dotted                                  { $$ = LEAF(REFERENCE, @1); }
    | "[" factors "]"                         { $$ = recast($2, DW_NODE_LIST, @$); }
    | "(" value ")"                           { $$ = parenthesized($2); }

either
    : PARAMETER                               { $$ = LEAF(PARAMETER, @1); }
    | NAME "(" call_arguments ")"             { $$ = NODE2(CALL, @$, LEAF(NAME, @1), $3); }
    | "(" either ")"                          { $$ = parenthesized($2); }

aggregate
    : "count" "for" binders "." "where" cond %prec GREEDY
        { $$ = NODE2(COUNT, @$, $3, $6); }
    | "sum" variable "for" binders "." "where" cond %prec GREEDY
        { $$ = NODE3(SUM, @$, $4, $7, $2); }

binders: binder { $$ = NODE1(GROUP, @$, $1); } | binders "," binder { $$ = ADD($1, $3); }
binder: "(" variable ":" path ")"             { $$ = NODE2(BINDER, @$, $2, LEAF(NAME, @4)); }
variable
    : NAME                                    { $$ = LEAF(REFERENCE, @1); }
    | PARAMETER                               { $$ = LEAF(PARAMETER, @1); }
    | PRIVATE                                 { $$ = LEAF(PRIVATE, @1); }

factors: %empty { $$ = LEAF(GROUP, @$); } | factor_list
factor_list: factor { $$ = NODE1(GROUP, @$, $1); } | factor_list "," factor { $$ = ADD($1, $3); }

call_arguments: %empty { $$ = LEAF(GROUP, @$); } | call_argument_list
call_argument_list
    : call_argument                           { $$ = NODE1(GROUP, @$, $1); }
    | call_argument_list "," call_argument    { $$ = ADD($1, $3); }
call_argument: cond | value | INTERVAL        { $$ = LEAF(INTERVAL, @1); }

%%

static int yyreport_syntax_error(const yypcontext_t *context, struct dw_reader *reader)
{
    yysymbol_kind_t kinds[YYNTOKENS];
    const char *names[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, kinds, YYNTOKENS);
    for (int i = 0; i < count; i++)
        names[i] = yysymbol_name(kinds[i]);
    dw_reader_report(reader, (struct dw_expected){ names, count > 0 ? (size_t)count : 0 });
    return 0;
}
