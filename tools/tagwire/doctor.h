/* SPDX-License-Identifier: MIT */
/* The parts of "tagwire doctor". */
#ifndef DOCTOR_H
#define DOCTOR_H

enum verdict {
	VERDICT_OK,
	/* tagwire works, but not as well as it might. */
	VERDICT_WARNING,
	VERDICT_PROBLEM,
};

/* @fix is a command, or NULL with VERDICT_OK. */
void diagnose(enum verdict verdict, const char *check, const char *finding,
	      const char *fix);

/* The module, the library, the device and the provider. */
void examine_software(void);
/* RDMA devices, rails and links. */
void examine_network(void);

#endif /* DOCTOR_H */
