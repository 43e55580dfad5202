// base/version.h: the one version that every program and library reports.
#pragma once

#define DW_VERSION "0.1.0"
