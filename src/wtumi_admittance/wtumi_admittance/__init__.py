"""The plan follower, which interpolates plans in time, and the admittance controller that corrects them."""
