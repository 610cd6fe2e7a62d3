/* The subcommands of berth. Each gets the arguments after its name. */
#ifndef BERTH_CLI_COMMANDS_COMMANDS_H
#define BERTH_CLI_COMMANDS_COMMANDS_H

#include "cli/common/program.h"

outcome run_devices(int argc, char **argv);
outcome run_summary(int argc, char **argv);
outcome run_train(int argc, char **argv);
outcome run_evaluate(int argc, char **argv);
outcome run_predict(int argc, char **argv);
outcome run_explain(int argc, char **argv);
outcome run_tune(int argc, char **argv);
outcome run_verify(int argc, char **argv);

#endif
