/* A story is a list of steps, and the world that they are taken in. */
#ifndef STORY_H
#define STORY_H

#include "model.h"

enum { STEPS = 40 };

typedef struct step {
    action *act;
    int first, second;
} step;

typedef struct story {
    unsigned themes, choices;
    int length;
    step steps[STEPS];
} story;

/* These advance `dice`. A new story suits the rule that is taken out. */
void invent(uint64_t *dice, story *tale);
void vary(uint64_t *dice, const story *original, story *tale);

void remove_step(story *tale, int index);

#endif
