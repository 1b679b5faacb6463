#pragma once

class Generator {
 public:
  double uniform();

 private:
  unsigned long state_ = 88172645463325252UL;
};
