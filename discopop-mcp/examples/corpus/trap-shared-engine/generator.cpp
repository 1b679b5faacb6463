#include "generator.h"

double Generator::uniform() {
  state_ = state_ * 6364136223846793005UL + 1442695040888963407UL;
  return ((state_ >> 11) + 0.5) / 9007199254740992.0;
}
