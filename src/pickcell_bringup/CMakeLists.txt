cmake_minimum_required(VERSION 3.20)
project(pickcell_bringup NONE)

find_package(ament_cmake REQUIRED)
install(DIRECTORY ../../launch ../../config ../../examples ../../urdf DESTINATION share/${PROJECT_NAME})
ament_package()
