paceline_test(learner SOURCES learner_test.cpp LIBRARIES paceline_learner)
