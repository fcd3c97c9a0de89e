# SPDX-License-Identifier: MIT
# For gnuplot: by size, the median of tagwire and of each library at its best there.
# The variable "what" is latency or bandwidth.

END {
	split("^tagwire$ ^ucx ^libfabric ^openmpi", libraries)
	for (size = 1; size <= 64 * MIB; size *= 2) {
		measure = "size-" what "-" size
		if (!(measure in contenders))
			continue
		line = size
		for (i = 1; i in libraries; i++) {
			name = rival(measure, libraries[i])
			line = line " " (name == "" ? "NaN" : median(measure, name))
		}
		print line
	}
}
