/* SPDX-License-Identifier: MIT */
/* Each gets @argv from its own name on, and returns the exit status. */
#ifndef COMMANDS_H
#define COMMANDS_H

int ps_main(int argc, char **argv);
int queues_main(int argc, char **argv);
int why_main(int argc, char **argv);
int dump_main(int argc, char **argv);
int stats_main(int argc, char **argv);
int top_main(int argc, char **argv);
int links_main(int argc, char **argv);
int monitor_main(int argc, char **argv);
int ping_main(int argc, char **argv);
int doctor_main(int argc, char **argv);

#endif /* COMMANDS_H */
