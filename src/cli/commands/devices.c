/* berth devices: what was found, and why anything expected was not. */
#include <stdio.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/common/flags.h"
#include "cli/common/json.h"
#include "cli/common/table.h"

/* The first device from `start` on that is on a card, or the number of devices. */
static size_t find_route(const berth_device_list *list, const char *card, size_t start) {
    while (start < list->device_count && strcmp(list->devices[start]->card, card) != 0) {
        start++;
    }
    return start;
}

static void print_shared_cards(const berth_device_list *list) {
    for (size_t i = 0; i < list->device_count; i++) {
        const char *card = list->devices[i]->card;
        size_t next = find_route(list, card, i + 1);
        if (card[0] == '\0' || find_route(list, card, 0) < i || next == list->device_count) {
            continue;
        }
        printf("\n%s", list->devices[i]->id);
        while (next < list->device_count) {
            const char *id = list->devices[next]->id;
            next = find_route(list, card, next + 1);
            printf("%s%s", next < list->device_count ? ", " : " and ", id);
        }
        printf(" are one card (%s).\n", card);
    }
}

static void print_workarounds(const berth_device_list *list) {
    for (size_t i = 0; i < list->device_count; i++) {
        const berth_device_info *info = list->devices[i];
        if (info->workarounds[0] != '\0') {
            printf("\nOn %s, %s.\n", info->id, info->workarounds);
        }
    }
}

static outcome print_devices(const berth_device_list *list) {
    table rows = {.alignment = "llrlll"};
    bool any_software = false;
    TABLE_ADD_ALL(&rows, "Device", "Kind", "Memory", "Self-test", "Name", "Driver");
    for (size_t i = 0; i < list->device_count; i++) {
        const berth_device_info *info = list->devices[i];
        any_software |= info->kind == BERTH_DEVICE_SOFTWARE;
        TABLE_ADD_ALL(&rows, info->id, berth_device_kind_name(info->kind),
                      format_bytes((double)info->memory_bytes).text,
                      info->self_test[0] != '\0' ? info->self_test : "-", info->name);
        if (info->threads > 0) {
            table_add(&rows, "%s, %d thread%s", info->driver, info->threads,
                      info->threads == 1 ? "" : "s");
        } else {
            table_add(&rows, "%s", info->driver);
        }
    }
    STEP(table_print(&rows));
    print_shared_cards(list);
    print_workarounds(list);
    if (any_software) {
        puts("\nA software device runs a GPU API on the CPU. It is for testing, and is slower than "
             "cpu.");
    }
    for (size_t i = 0; i < list->problem_count; i++) {
        const berth_device_problem *problem = list->problems[i];
        printf("\n%s: %s.\n  To fix it, %s.\n", problem->backend, problem->cause, problem->remedy);
    }
    return EXIT_DONE;
}

static json_t *device_list_value(const berth_device_list *list) {
    json_t *problems = json_array();
    for (size_t i = 0; i < list->problem_count; i++) {
        const berth_device_problem *problem = list->problems[i];
        problems =
            append_value(problems, json_pack("{ss ss so so}", "backend", problem->backend, "code",
                                             problem->code, "cause", text_value(problem->cause),
                                             "remedy", text_value(problem->remedy)));
    }
    return json_pack("{so so}", "devices", devices_value(list->devices, list->device_count),
                     "problems", problems);
}

static outcome judge_tests(const berth_device_list *list) {
    for (size_t i = 0; i < list->problem_count; i++) {
        if (strcmp(list->problems[i]->code, "failed_self_test") == 0) {
            return FAILED("%s", list->problems[i]->cause);
        }
    }
    for (size_t i = 0; i < list->device_count; i++) {
        if (list->devices[i]->self_test[0] != '\0') {
            return EXIT_DONE;
        }
    }
    return FAILED("there is no Vulkan or OpenCL device to test");
}

static outcome list_devices(berth_context *context, bool tests, bool json) {
    berth_status tested = tests ? berth_context_self_test(context) : BERTH_OK;
    outcome result = tested == BERTH_OK ? EXIT_DONE : FAILED("%s", berth_error_message(context));
    const berth_device_list *list = NULL;
    STEP(check(context, berth_context_devices(context, &list)));
    STEP(json ? print_document(device_list_value(list)) : print_devices(list));
    return tests && result == EXIT_DONE ? judge_tests(list) : result;
}

outcome run_devices(int argc, char **argv) {
    bool json = false;
    bool quiet = false;
    int64_t threads = 0;
    bool tests = false;
    const flag flags[] = {{"--self-test", NULL,
                           "test each GPU's driver now; exit with 1 if one is refused",
                           .on = &tests},
                          THREADS_FLAG(&threads),
                          JSON_FLAG(&json),
                          QUIET_FLAG(&quiet)};
    const command_line line = {"berth devices [OPTIONS]",
                               "Lists the devices, and says why any that you expect is missing.",
                               flags, COUNT_OF(flags)};
    word_list words = {0};
    STEP(parse_flags(&line, argc, argv, &words));
    if (words.count > 0) {
        return BAD_INPUT("berth devices takes no arguments, but got \"%s\"", words.items[0]);
    }
    berth_context *context = NULL;
    STEP(open_context((context_request){threads, .quiet = quiet}, &context));
    outcome result = list_devices(context, tests, json);
    berth_context_destroy(context);
    return result;
}
