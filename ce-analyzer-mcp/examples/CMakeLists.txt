cmake_minimum_required(VERSION 3.16)
project(filters CXX)
add_library(filters filters.cpp)
