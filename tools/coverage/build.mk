# SPDX-License-Identifier: MIT

.PHONY: coverage
coverage:
	@tools/coverage/run $(if $(RAIL),--rail $(RAIL)) $(T)
