#include "gateway/mcp/protocol/uri.h"

#include <strings.h>

#include "config/egress/names.h"

static bool has_scheme(const char *uri, const char *scheme)
{
    return strncasecmp(uri, scheme, strlen(scheme)) == 0;
}

static const char *add_path(struct dw_str path, struct dw_buf *out)
{
    dw_autobuf struct dw_buf joined = { 0 };
    for (struct dw_str segment, rest = path; dw_str_split(&rest, '/', &segment);) {
        if (segment.len > 0)
            dw_buf_printf(&joined, "/%.*s", DW_STR_ARGS(segment));
    }
    if (path.len == 0 || dw_str_ends(path, DW_STR("/")))
        dw_buf_add_char(&joined, '/');
    return !joined.failed && dw_url_path_canonical(dw_buf_str(&joined), out)
               ? NULL
               : "its path is malformed";
}

static const char *add_file(const char *rest, struct dw_buf *out)
{
    if (has_scheme(rest, "//localhost/"))
        rest += strlen("//localhost");
    else if (has_scheme(rest, "///"))
        rest += strlen("//");
    else if (rest[0] != '/' || rest[1] == '/')
        return "a file: URI has an absolute path, and no host";
    struct dw_str path = { rest, strcspn(rest, "?#") };
    if (path.data[path.len] == '?' || strcasestr(rest, "%2f") || strstr(rest, "%00"))
        return "a file: URI may not hold `?`, `%2F` or `%00`";
    dw_buf_add_text(out, "file://");
    return add_path(path, out);
}

static const char *add_web(const char *scheme, uint16_t usual_port, const char *rest,
                           struct dw_buf *out)
{
    struct dw_authority authority;
    if (!has_scheme(rest, "//"))
        return "it has no host";
    rest += strlen("//");
    size_t len = strcspn(rest, "/?#");
    if (!dw_authority_parse((struct dw_str){ rest, len }, &authority))
        return "its host is malformed, or comes with a user's name";
    dw_buf_printf(out, "%s://", scheme);
    dw_authority_print(out, authority.host, authority.port == usual_port ? 0 : authority.port);
    struct dw_str path = { rest + len, strcspn(rest + len, "?#") };
    const char *fault = add_path(path, out), *query = path.data + path.len;
    dw_buf_add(out, query, strcspn(query, "#"));
    return fault;
}

const char *dw_uri_normalise(const char *uri, struct dw_buf *out)
{
    bool file = has_scheme(uri, "file:"), http = has_scheme(uri, "http:");
    bool known = file || http || has_scheme(uri, "https:");
    if (strlen(uri) > DW_URI_MAX)
        return "it is longer than 8192 bytes";
    // URL parsers drop leading spaces, and tabs anywhere, which would reveal another scheme.
    for (const char *at = uri; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f' || (*at == ' ' && (known || at == uri)) ||
            (*at == '\\' && known))
            return "it holds a space, a backslash or a control character";
    }
    if (!known) {
        dw_buf_add_text(out, uri);
        return NULL;
    }
    const char *rest = strchr(uri, ':') + 1;
    return file ? add_file(rest, out)
                : add_web(http ? "http" : "https", http ? 80 : 443, rest, out);
}
