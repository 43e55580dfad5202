// enforce/doctor/checks.h: the checks. Private to this folder.
//
// Each may confine or otherwise spoil the process that calls it.
#pragma once

#include "enforce/doctor/doctor.h"

typedef enum dw_health dw_check_function(struct dw_error *detail);

dw_check_function dw_check_namespaces;
dw_check_function dw_check_proc;
dw_check_function dw_check_landlock;
dw_check_function dw_check_seccomp;
dw_check_function dw_check_tracing;
dw_check_function dw_check_whole_run;
