#include "tools/mpiexec/hosts.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"
#include "tools/mpiexec/lines.h"
#include "tools/tool.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>

#define FORMS "Write a host as NAME, NAME:4 or NAME slots=4, and an IPv6 address as in [fd00::12]:4."

static void add(struct hosts **list, struct host host)
{
    struct hosts *hosts = *list = *list ? *list : NEW(struct hosts);

    if ((hosts->slots += host.slots) > MOST_RANKS) tool_refuse("the hosts have more than %d slots", MOST_RANKS);
    for (int i = hosts->count - 1; i >= 0; i--) {
        if (strcasecmp(hosts->items[i].name, host.name) != 0) continue;
        hosts->items[i].slots += host.slots;
        hosts->items[i].most_slots += host.most_slots;
        return;
    }
    host.name = memory_format("%s", host.name);
    if (host.user) host.user = memory_format("%s", host.user);
    hosts->items = memory_resize(hosts->items, hosts->count + 1, sizeof host);
    hosts->items[hosts->count++] = host;
}

void hosts_set_slots(struct hosts *hosts, int slots_each)
{
    if ((int64_t)slots_each * hosts->count > MOST_RANKS) tool_refuse("the hosts have more than %d slots", MOST_RANKS);
    for (int i = 0; i < hosts->count; i++) hosts->items[i].slots = slots_each;
    hosts->slots = slots_each * hosts->count;
}

void hosts_stretch(struct hosts *hosts, int ranks)
{
    while (hosts->slots < ranks) {
        int before = hosts->slots;
        for (struct host *host = hosts->items; host < hosts->items + hosts->count && hosts->slots < ranks; host++)
            if (!host->most_slots || host->slots < host->most_slots) host->slots++, hosts->slots++;
        if (hosts->slots == before)
            tool_refuse("the hosts take at most %d ranks, and the job has %d\nRaise their max_slots.", before, ranks);
    }
}

void hosts_fit(struct hosts *hosts, int ranks, enum placement placement)
{
    int *shares = NEW_ARRAY(int, hosts->count), kept = 0;

    hosts->slots = ranks;
    for (int round = 0; ranks > 0; round++) {
        for (int i = 0; i < hosts->count; i++) {
            int slots = hosts->items[i].slots, share = placement == PLACE_BY_SLOT ? slots : round < slots;
            shares[i] += MIN(share, ranks);
            ranks -= MIN(share, ranks);
        }
    }
    for (int i = 0; i < hosts->count; i++)
        if ((hosts->items[i].slots = shares[i])) hosts->items[kept++] = hosts->items[i];
    hosts->count = kept;
    free(shares);
}

void hosts_deal(const struct hosts *hosts, int ranks, enum placement placement, struct words *names)
{
    for (int round = 0; ranks > 0; round++) {
        for (const struct host *host = hosts->items; host < hosts->items + hosts->count; host++) {
            int share = placement == PLACE_BY_SLOT ? host->slots : round < host->slots;
            for (; share > 0 && ranks > 0; share--, ranks--) words_add(names, host->name);
        }
    }
}

/* The name goes on the command lines of other programs, where it must not pass for an option or a list. */
static bool is_plain_name(const char *name)
{
    bool is_plain = isalnum((unsigned char)*name) || *name == '_';

    for (const char *at = name; *at; at++) is_plain &= isalnum((unsigned char)*at) || strchr("-._@", *at);
    return is_plain;
}

/* The length of the IPv6 address that an entry begins with, bare or in brackets, or 0. `name` gets its usual form. */
static size_t read_ipv6(const char *entry, char name[INET6_ADDRSTRLEN + IF_NAMESIZE])
{
    bool has_brackets = *entry == '[';
    const char *start = entry + has_brackets;
    int length = (int)strcspn(start, "] \t\r\n"), bare = (int)strcspn(start, "%] \t\r\n");
    struct in6_addr address;

    if (bare >= INET6_ADDRSTRLEN || length - bare > IF_NAMESIZE || has_brackets != (start[length] == ']')) return 0;
    sprintf(name, "%.*s", bare, start);
    if (inet_pton(AF_INET6, name, &address) != 1) return 0;
    inet_ntop(AF_INET6, &address, name, INET6_ADDRSTRLEN);

    char *zone = name + strlen(name);
    sprintf(zone, "%.*s", length - bare, start + bare);
    return !*zone || is_plain_name(zone + 1) ? (size_t)length + 2 * has_brackets : 0;
}

static int read_slots(const char *text, const char *place)
{
    int slots;

    if (!text || !text_parse_number(text, &slots) || slots < 1 || slots > MOST_RANKS)
        tool_refuse("%s: \"%s\" is not a number of slots\n" FORMS, place, text ? text : "");
    return slots;
}

static void take_key(struct host *host, const char *key, char *value, const char *place)
{
    static bool has_warned;

    if (text_find_choice(key, "slots|slot|cpu|count") >= 0) {
        host->slots = read_slots(value, place);
    } else if (text_find_choice(key, "max_slots|max-slots") >= 0) {
        host->most_slots = read_slots(value, place);
    } else if (value && text_find_choice(key, "user|username") >= 0) {
        if (!is_plain_name(value)) tool_refuse("%s: \"%s\" is not a user's name", place, value);
        host->user = value;
    } else if (value && text_find_choice(key, "ifhn|binding") >= 0) {
        if (!has_warned) log_message("warning: %s: %s= is ignored\nUse --iface and --bind-to.", place, key);
        has_warned = true;
    } else {
        tool_refuse("%s: \"%s\" means nothing after the host %s\n" FORMS, place, key, host->name);
    }
}

void hosts_add_entry(struct hosts **hosts, const char *entry, const char *place)
{
    struct words words = {0};
    char address[INET6_ADDRSTRLEN + IF_NAMESIZE];

    entry += strspn(entry, " \t\r\n");

    size_t address_length = read_ipv6(entry, address), first_length = strcspn(entry, " \t\r\n");
    if (address_length)
        words_add(&words, address);
    else if (memmem(entry, first_length, "::", 2))
        tool_refuse("%s: \"%.*s\" is not an IPv6 address\n" FORMS, place, (int)first_length, entry);
    words_split(&words, entry + address_length, " \t\r\n:=");
    if (!words.count) return;

    struct host host = {.name = words.items[0]};
    char **word = words.items + 1;

    if (!address_length && !is_plain_name(host.name))
        tool_refuse("%s: \"%s\" is not a host name\n" FORMS, place, host.name);
    if (*word && !isalpha((unsigned char)**word)) host.slots = read_slots(*word++, place);
    for (; *word; word += 2) take_key(&host, *word, word[1], place);
    if (!host.slots) host.slots = host.most_slots;
    host.slots = MAX(host.slots, 1);
    add(hosts, host);
    words_free(&words);
}

static void add_entries(struct hosts **hosts, const char *text, const char *place)
{
    struct words entries = {0};

    words_split(&entries, text, ",");
    for (int i = 0; i < entries.count; i++) hosts_add_entry(hosts, entries.items[i], place);
    words_free(&entries);
}

void hosts_add_list(struct hosts **hosts, const char *list)
{
    add_entries(hosts, list, "the list of hosts");
    if (!*hosts) tool_refuse("the list of hosts is empty");
}

static void take_line(char *line, const char *place, void *hosts)
{
    lines_tidy(line);
    hosts_add_entry(hosts, line, place);
}

void hosts_add_file(struct hosts **hosts, const char *path)
{
    lines_read(path, "host file", take_line, hosts);
    if (!*hosts) tool_refuse("the host file %s names no host\n" FORMS, path);
}

static bool is_own_address(int family, const void *address)
{
    struct ifaddrs *interfaces = NULL;
    bool found = family == AF_INET ? *(const uint8_t *)address == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(address);

    getifaddrs(&interfaces);
    for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next) {
        const void *own = interface->ifa_addr;
        if (!own || interface->ifa_addr->sa_family != family) continue;
        found |= family == AF_INET
                     ? !memcmp(&((const struct sockaddr_in *)own)->sin_addr, address, sizeof(struct in_addr))
                     : IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)own)->sin6_addr, address);
    }
    freeifaddrs(interfaces);
    return found;
}

bool hosts_have_ipv6(const struct hosts *hosts)
{
    for (int i = 0; hosts && i < hosts->count; i++)
        if (strchr(hosts->items[i].name, ':')) return true;
    return false;
}

/* Asks no name server. A short name matches its long form. */
bool host_is_local(const char *name)
{
    char own[HOST_NAME_MAX + 1] = "";
    struct in6_addr address;
    int family = strchr(name, ':') ? AF_INET6 : AF_INET;

    snprintf(own, sizeof own, "%.*s", (int)strcspn(name, "%"), name);
    if (inet_pton(family, own, &address) == 1) return is_own_address(family, &address);
    gethostname(own, sizeof own - 1);

    size_t length = MIN(strlen(own), strlen(name));
    bool is_own_name = !strncasecmp(own, name, length) && strchr(".", own[length]) && strchr(".", name[length]);
    return is_own_name || text_find_choice(name, "localhost|localhost.localdomain") >= 0;
}

bool hosts_are_local(const struct hosts *hosts)
{
    for (int i = 0; hosts && i < hosts->count; i++)
        if (!host_is_local(hosts->items[i].name)) return false;
    return true;
}
