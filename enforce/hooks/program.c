#include "enforce/hooks/program.h"

#include <elf.h>

#include "enforce/kernel.h"

// The kernel's own limits.
enum { HEADER_BYTES = 256, ARGUMENT_MAX = 128 * 1024, ALL_ARGUMENTS_MAX = 6 << 20, PAGE = 4096 };

static int parse_script_line(struct dw_arena *arena, char *line, struct dw_program *program)
{
    static const char blanks[] = " \t";
    size_t len = strcspn(line, "\n");
    while (len > 0 && strchr(blanks, line[len - 1]))
        len--;
    line[len] = '\0';
    const char *name = line + strspn(line, blanks);
    size_t name_len = strcspn(name, blanks);
    if (name_len == 0)
        return -ENOEXEC;
    const char *option = name + name_len + strspn(name + name_len, blanks);
    *program = (struct dw_program){
        .kind = DW_PROGRAM_SCRIPT,
        .interpreter = dw_arena_copy(arena, (struct dw_str){ name, name_len }),
        .option = *option ? dw_arena_copy(arena, dw_str_of(option)) : NULL,
    };
    return arena->failed ? -ENOMEM : 0;
}

int dw_program_inspect(struct dw_call *call, const struct dw_target *file,
                       struct dw_program *program)
{
    if (S_ISLNK(file->status.st_mode))
        return -ELOOP;
    if (!S_ISREG(file->status.st_mode) ||
        syscall(SYS_faccessat2, file->fd, "", X_OK, AT_EMPTY_PATH) != 0)
        return -EACCES;
    // The kernel hides a process from its tracer if its program cannot be read.
    dw_autoclose int fd = open(dw_fd_path(file->fd).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char header[HEADER_BYTES] = { 0 };
    if (fd < 0 || read(fd, header, sizeof header - 1) < 0)
        return -EACCES;
    if (header[0] == '#' && header[1] == '!')
        return parse_script_line(call->arena, header + 2, program);
    *program = (struct dw_program){ .kind = DW_PROGRAM_BINARY };
    // Formats added through binfmt_misc would run a program that nobody judged.
    return memcmp(header, ELFMAG, SELFMAG) == 0 ? 0 : -ENOEXEC;
}

bool dw_program_is_loader(const struct dw_target *file)
{
    return strncmp(file->name, "ld-", 3) == 0 && strstr(file->name, ".so");
}

size_t dw_program_loaded_argument(struct dw_strings arguments)
{
    static const char *with_value[] = {
        "--library-path",         "--inhibit-rpath",     "--audit", "--preload", "--argv0",
        "--glibc-hwcaps-prepend", "--glibc-hwcaps-mask",
    };
    for (size_t i = 1; i < arguments.count; i++) {
        const char *word = arguments.items[i];
        if (strcmp(word, "--") == 0)
            return i + 1 < arguments.count ? i + 1 : 0;
        if (strncmp(word, "--", 2) != 0)
            return i;
        i += dw_strings_contain((struct dw_strings){ with_value, DW_COUNT(with_value) }, word);
    }
    return 0;
}

// Arguments lie side by side, so keeping the last page that was read saves most reads.
struct page {
    uint64_t address;
    bool loaded;
    char bytes[PAGE];
};

static int peek(const struct dw_call *call, struct page *page, uint64_t address,
                struct dw_str *rest)
{
    uint64_t offset = address % PAGE;
    if (!page->loaded || page->address != address - offset) {
        page->address = address - offset;
        page->loaded = dw_call_read(call, page->address, page->bytes, PAGE) == 0;
    }
    *rest = (struct dw_str){ page->bytes + offset, PAGE - offset };
    return page->loaded ? 0 : -EFAULT;
}

static int read_pointer(const struct dw_call *call, struct page *page, uint64_t address,
                        uint64_t *pointer)
{
    struct dw_str rest;
    if (peek(call, page, address, &rest) != 0 || rest.len < sizeof *pointer)
        return dw_call_read(call, address, pointer, sizeof *pointer);
    memcpy(pointer, rest.data, sizeof *pointer);
    return 0;
}

static int read_word(const struct dw_call *call, struct page *page, uint64_t address,
                     struct dw_buf *word)
{
    dw_buf_clear(word);
    for (;;) {
        struct dw_str rest;
        if (peek(call, page, address + word->len, &rest) != 0)
            return -EFAULT;
        size_t len = strnlen(rest.data, rest.len);
        dw_buf_add(word, rest.data, len);
        if (word->failed || len < rest.len)
            return word->failed ? -E2BIG : 0;
    }
}

int dw_program_read_arguments(const struct dw_call *call, uint64_t address, struct dw_arena *arena,
                              struct dw_strings *arguments)
{
    struct page pointers = { .loaded = false };
    struct page text = { .loaded = false };
    dw_autobuf struct dw_buf word = { .limit = ARGUMENT_MAX - 1 };
    for (size_t total = 0; address != 0; address += sizeof address) {
        uint64_t pointer;
        int result = read_pointer(call, &pointers, address, &pointer);
        if (result == 0 && pointer == 0)
            break;
        if (result == 0)
            result = read_word(call, &text, pointer, &word);
        total += word.len + 1 + sizeof pointer;
        if (result < 0 || total > ALL_ARGUMENTS_MAX)
            return result < 0 ? result : -E2BIG;
        if (!dw_strings_push(arena, arguments, dw_arena_copy(arena, dw_buf_str(&word))))
            return -ENOMEM;
    }
    // The kernel gives a program at least one argument.
    return arguments->count > 0 || dw_strings_push(arena, arguments, "") ? 0 : -ENOMEM;
}
