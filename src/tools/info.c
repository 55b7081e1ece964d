/* weft-info: what Weft is built from, what it finds on this host, and how it is set. */
#include "base/error.h"
#include "base/installation.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/site_file.h"
#include "base/text.h"
#include "base/words.h"
#include "ofi/describe.h"
#include "runtime/hardware.h"
#include "runtime/runtime.h"
#include "tools/check/check.h"
#include "tools/tool.h"

#include <pmix.h>

#define USAGE                                                                                                 \
    "usage: weft-info [versions] [topology] [providers] [settings], or --markdown for the page of settings\n" \
    "       srun weft-info check [--all] [--timeout TIME], to test the nodes of a job"

static void print_versions(void)
{
    const char *pmix = PMIx_Get_version();

    printf("  Weft %s, in %s\n", WEFT_VERSION, installation_prefix());
    printf("  MPI %d.%d, standard ABI %d.%d\n", MPI_VERSION, MPI_SUBVERSION, MPI_ABI_VERSION, MPI_ABI_SUBVERSION);
    printf("  %.*s\n", (int)strcspn(pmix, "(") - !!strchr(pmix, '('), pmix);
    printf("  hwloc %s\n", HWLOC_VERSION);
    printf("  built for libfabric %s, by %s\n", WEFT_FABRIC_VERSION, WEFT_BUILD);
}

static void print_topology(void)
{
    char *binding = runtime_describe_binding();

    for (int kind = 0; kind < hardware_kind_count(); kind++)
        printf("  %-18s %d\n", hardware_kind_name(kind), hardware_kind_members(kind));
    printf("  this process: %s\n", binding);
    free(binding);
}

static void print_providers(void)
{
    ofi_describe_providers(stdout);
}

static void print_source(const struct site_line *line)
{
    if (line && line->is_in_effect)
        printf("from %s, line %d", site_file()->path, line->number);
    else
        printf("from the environment");
}

static void print_settings(void)
{
    for (const struct setting *setting = setting_table; setting < setting_table + setting_count; setting++) {
        char value[1024];
        setting_format(setting, value, sizeof value);
        printf("  %s=%s", setting->name, value);
        if (getenv(setting->name)) {
            printf(" (");
            print_source(site_line_of(setting->name));
            printf("; the default is %s)", *setting->default_text ? setting->default_text : "empty");
        }
        if (*setting->choices) printf(" [%s]", setting->choices);
        printf("\n      %s\n", setting->description);
    }
    for (const struct site_line *line = site_file()->lines; line; line = line->next) {
        if (!line->is_in_effect || *line->name != 'F') continue;
        printf("  %s=%s (", line->name, line->value);
        print_source(line);
        puts(")");
    }
}

static void print_row(const struct setting *setting)
{
    static const char *const kinds[] = {[SETTING_SWITCH] = "switch",
                                        [SETTING_NUMBER] = "number",
                                        [SETTING_SIZE] = "size",
                                        [SETTING_DURATION] = "time",
                                        [SETTING_TEXT] = "text"};
    struct words choices = {0};

    words_split(&choices, setting->choices, "|");

    char *list = words_join(&choices, "`, `");
    printf("| `%s` | ", setting->name);
    printf(*list ? "`%s`" : "%s", *list ? list : kinds[setting->kind]);
    printf(*setting->default_text ? " | `%s` | " : " | %s| ", setting->default_text);
    printf("%s |\n", setting->description);
    free(list);
    words_free(&choices);
}

static void print_markdown(void)
{
    const char *category = "";

    puts(
        "<!-- Written from src/base/settings.def by `cmake --build build --target settings-page`. -->\n"
        "# Settings\n\n"
        "Each setting is an environment variable, and `weft-info settings` shows the values in effect. A bad value is "
        "an\n"
        "error, and a `WEFT_` name that is not listed here gets a warning. Case and spaces around a value do not "
        "matter,\n"
        "and an empty value means the default.\n\n"
        "| Kind | Examples |\n|---|---|\n"
        "| switch | `1`, `0`, `yes`, `no`, `on`, `off` |\n"
        "| size | `4096`, `64k`, `1.5 MiB` |\n"
        "| time | `10` (seconds), `500ms`, `2m` |\n\n"
        "## A site's defaults\n\n"
        "`etc/weft.conf` in the installation gives defaults for all users, for these settings and for libfabric's "
        "`FI_`\n"
        "variables. A user's own variable comes first. `weft-info settings` shows the line that a value comes from.\n\n"
        "```sh\n# Only the first port is cabled.\nWEFT_DEVICE = mlx5_0\nFI_PROVIDER=verbs\n```\n\n"
        "A bad line is ignored. Every job then names it in a warning, and `weft-info` exits with 1.");
    for (const struct setting *setting = setting_table; setting < setting_table + setting_count; setting++) {
        if (strcmp(category, setting->category) != 0) {
            category = setting->category;
            printf("\n## %c%s\n\n| Name | Value | Default | Effect |\n|---|---|---|---|\n", toupper(*category),
                   category + 1);
        }
        print_row(setting);
    }
}

static const struct section {
    const char *spellings, *heading;
    void (*print)(void);
} sections[] = {
    {"versions|version", "Versions", print_versions},
    {"topology", "Topology", print_topology},
    {"providers", "Providers", print_providers},
    {"settings", "Settings", print_settings},
};

static const struct section *find_section(const char *argument)
{
    const char *name = argument + strspn(argument, "-");

    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (text_find_choice(name, sections[i].spellings) >= 0) return &sections[i];
    if (text_find_choice(name, "markdown") >= 0)
        print_markdown();
    else if (text_find_choice(name, "help|h") >= 0)
        puts(USAGE);
    else
        tool_refuse("weft-info knows nothing of \"%s\"\n" USAGE, argument);
    tool_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
    bool is_wanted[COUNT_OF(sections)] = {0};

    if (argc > 1 && text_find_choice(argv[1] + strspn(argv[1], "-"), "check") == 0)
        check_nodes(argv + 2, print_versions);
    for (int i = 1; i < argc; i++) is_wanted[find_section(argv[i]) - sections] = true;

    int err = settings_load();
    if (err) tool_refuse("%s", error_story(err));
    settings_warn_of_unknown();
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (argc > 1 && !is_wanted[i]) continue;
        printf("%s\n", sections[i].heading);
        sections[i].print();
    }
    tool_exit(settings_site_faults() ? EXIT_FAILURE : EXIT_SUCCESS);
}
