// enforce/doctor/doctor.h: tries, for real, each thing that a box needs from this machine.
//
// Every check runs in a process of its own, so the caller is left as it was. The caller must have
// no other thread.
#pragma once

#include "base/error.h"

enum dw_health {
    DW_WORKS,
    DW_LIMITED, // Boxes run, with the difference that the detail gives.
    DW_BROKEN,  // The detail gives the cause and the fix.
    DW_UNTRIED, // It needs something that is broken.
};

struct dw_diagnosis {
    const char *feature;
    enum dw_health health;
    struct dw_error detail; // Its message may be empty.
};

enum { DW_DOCTOR_CHECKS = 6 };

// Returns whether a box can run here.
bool dw_doctor_examine(struct dw_diagnosis diagnoses[DW_DOCTOR_CHECKS]);
