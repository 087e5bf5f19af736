// An ICD that is PoCL with chosen faults, for what no real driver at hand can show. FAULTY lists
// them, separated by semicolons; test/support/faulty.js describes each.
#pragma once

#include <stdbool.h>

#include "../../src/process/opencl.h"

// PoCL's own functions.
extern cl_icd_dispatch real;

// The fault's value, "" if it has none, or NULL if it is off.
const char *fault(const char *name);
long fault_number(const char *name);
// Adds a line to the file that the `log` fault names.
void note(const char *line);
cl_int answer(const void *data, size_t length, size_t size, void *value, size_t *size_out);

// Each replaces entries of the table.
void add_claims(cl_icd_dispatch *table);
void add_failures(cl_icd_dispatch *table);
void add_timing(cl_icd_dispatch *table);
void add_stand_ins(cl_icd_dispatch *table);
void add_counting(cl_icd_dispatch *table);
