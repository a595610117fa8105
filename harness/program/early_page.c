#include "harness/program/target_code.h"

CODE_PAGE(early_code_page, OMIT);
