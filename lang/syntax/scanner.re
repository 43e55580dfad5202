#include "lang/syntax/token.h"

#define TOKEN(name, word)                                                 \
    (struct dw_token){ DW_T_##name, (uint32_t)((const char *)start - text.data), \
                       (uint32_t)((const char *)cursor - text.data), (word) }
#define WORD(name) TOKEN(name, true)
#define MARK(name) TOKEN(name, false)

struct dw_token dw_token_scan(struct dw_str text, uint32_t offset)
{
    const unsigned char *cursor = (const unsigned char *)text.data + offset, *marker = cursor;
    for (;;) {
        const unsigned char *start = cursor;
        /*!re2c
        re2c:define:YYCTYPE = "unsigned char";
        re2c:define:YYCURSOR = cursor;
        re2c:define:YYMARKER = marker;
        re2c:yyfill:enable = 0;
        re2c:sentinel = 0;

        name = [A-Za-z_][A-Za-z0-9_]*;

        "\x00"             { cursor = start; return MARK(END); }
        [ \t\r\n]+         { continue; }
        "//" [^\r\n\x00]*  { continue; }

        "permit"     { return WORD(PERMIT); }
        "forbid"     { return WORD(FORBID); }
        "when"       { return WORD(WHEN); }
        "unless"     { return WORD(UNLESS); }
        "def"        { return WORD(DEF); }
        "cedar"      { return WORD(CEDAR); }
        "temporal"   { return WORD(TEMPORAL); }
        "guardrails" { return WORD(GUARDRAILS); }
        "import"     { return WORD(IMPORT); }
        "true"       { return WORD(TRUE); }
        "false"      { return WORD(FALSE); }
        "if"         { return WORD(IF); }
        "then"       { return WORD(THEN); }
        "else"       { return WORD(ELSE); }
        "in"         { return WORD(IN); }
        "is"         { return WORD(IS); }
        "has"        { return WORD(HAS); }
        "like"       { return WORD(LIKE); }
        "except"     { return WORD(EXCEPT); }
        "formerly"   { return WORD(FORMERLY); }
        "previous"   { return WORD(PREVIOUS); }
        "ever"       { return WORD(EVER); }
        "since"      { return WORD(SINCE); }
        "within"     { return WORD(WITHIN); }
        "exists"     { return WORD(EXISTS); }
        "tp"         { return WORD(TP); }
        "count"      { return WORD(COUNT); }
        "sum"        { return WORD(SUM); }
        "for"        { return WORD(FOR); }
        "where"      { return WORD(WHERE); }
        name         { return WORD(NAME); }

        "?" name                              { return MARK(PARAMETER); }
        "$" name                              { return MARK(PRIVATE); }
        [0-9]+                                { return MARK(NUMBER); }
        ["] ([^"\\\x00] | [\\][^\x00])* ["]   { return MARK(STRING); }

        "@"  { return MARK(AT); }
        "."  { return MARK(DOT); }
        ","  { return MARK(COMMA); }
        ";"  { return MARK(SEMICOLON); }
        ":"  { return MARK(COLON); }
        "::" { return MARK(COLONS); }
        "("  { return MARK(OPEN_PAREN); }
        ")"  { return MARK(CLOSE_PAREN); }
        "{"  { return MARK(OPEN_BRACE); }
        "}"  { return MARK(CLOSE_BRACE); }
        "["  { return MARK(OPEN_BRACKET); }
        "]"  { return MARK(CLOSE_BRACKET); }
        "==" { return MARK(EQ); }
        "!=" { return MARK(NE); }
        "<"  { return MARK(LT); }
        "<=" { return MARK(LE); }
        ">"  { return MARK(GT); }
        ">=" { return MARK(GE); }
        "&&" { return MARK(AND); }
        "||" { return MARK(OR); }
        "!"  { return MARK(NOT); }
        "+"  { return MARK(PLUS); }
        "-"  { return MARK(MINUS); }
        "*"  { return MARK(STAR); }

        // No rule takes these. The error message tells them apart by their text.
        "/*" | "===" | "!==" | "=>" | "<>"  { return MARK(STRAY); }
        [\xc0-\xff] [\x80-\xbf]*            { return MARK(STRAY); }
        *                                   { return MARK(STRAY); }
        */
    }
}
