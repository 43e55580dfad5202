#include "gateway/aws/profile.h"

static bool names_profile(struct dw_str section, bool is_config, const char *profile)
{
    struct dw_str word;
    section = dw_http_trim(section);
    if (is_config && dw_str_starts(section, DW_STR("profile ")))
        (void)dw_str_split(&section, ' ', &word);
    else if (is_config && !dw_str_is(section, "default"))
        return false;
    section = dw_http_trim(section);
    if (section.len >= 2 && section.data[0] == '"' && dw_str_ends(section, DW_STR("\"")))
        section = (struct dw_str){ section.data + 1, section.len - 2 };
    return dw_str_is(section, profile);
}

bool dw_aws_profile_read(struct dw_str text, bool is_config, const char *profile,
                         struct dw_arena *arena, struct dw_headers *settings)
{
    bool found = false, inside = false;
    size_t key_indent = SIZE_MAX;
    struct dw_str raw, part;
    if (dw_str_starts(text, DW_STR("\xef\xbb\xbf")))
        (void)dw_str_take(&text, 3, &part);
    while (dw_str_split(&text, '\n', &raw)) {
        raw.len -= dw_str_ends(raw, DW_STR("\r"));
        struct dw_str line = dw_http_trim(raw);
        size_t indent = (size_t)(line.data - raw.data);
        // A deeper line belongs to a group such as `s3 =`.
        if (line.len == 0 || line.data[0] == '#' || line.data[0] == ';' || indent > key_indent)
            continue;
        if (line.data[0] == '[') {
            line = (struct dw_str){ line.data + 1, line.len - 1 };
            inside = dw_str_split(&line, ']', &part) && names_profile(part, is_config, profile);
            found |= inside;
            key_indent = SIZE_MAX;
            continue;
        }
        key_indent = indent;
        const char *name = inside && dw_str_split(&line, '=', &part)
                               ? dw_arena_copy(arena, dw_http_trim(part))
                               : NULL;
        if (name)
            dw_headers_set(settings, arena, name, dw_arena_copy(arena, dw_http_trim(line)));
    }
    return found;
}
