#include <math.h>

static double normal(double x) { return 0.5 * erfc(-x / sqrt(2)); }

double call_price(double spot, double strike, double years) {
  const double rate = 0.03, volatility = 0.25;
  double spread = volatility * sqrt(years);
  double d = (log(spot / strike) + rate * years) / spread + spread / 2;
  return spot * normal(d) - strike * exp(-rate * years) * normal(d - spread);
}
