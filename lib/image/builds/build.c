/* Stages, the cache of steps, and the publication of what a build has made. */
#include "image/builds/builder.h"
#include "image/builds/mount.h"

void ice__builder_report(ice__builder *self, ice_build_event_kind kind, const char *text) {
    self->event.kind = kind;
    self->event.text = text;
    if (self->options->report) self->options->report(self->options->report_context, &self->event);
}

static void release_table(void *table) { ice_release(table); }

ice_error *ice__builder_keep(ice__builder *self, ice_table *table, ice_table **out) {
    ICE__TRY(ice__arena_defer(self->arena, release_table, table));
    *out = table;
    return ice__error_copy(ice_table_error(table));
}

static ice_error *find_once(ice__store *store, ice__memo *known, const char *name,
                            ice__repository **out) {
    *out = ice__memo_get(known, ice__name_key(name));
    if (!*out) ICE__TRY(ice__repository_find(store, name, out));
    return ice__memo_put(known, ice__name_key(name), *out);
}

/* ---- Sources --------------------------------------------------------------------------------- */

static ice_error *swap_source(const ice__builder *self, ice__spec *spec) {
    const ice__found *old = self->rebuilt.items;
    size_t last = self->rebuilt.count - 1;
    const char *ref = spec->ref;
    if (self->options->update && strcmp(spec->repository, old[last].repository->name) != 0)
        spec->ref = NULL;
    for (size_t i = 0; ref && i < ICE__MIN(last, self->stage_count); i++)
        if (strcmp(spec->repository, old[i].repository->name) == 0 &&
            strcmp(ref, old[i].record->hash.text) == 0)
            spec->ref = self->stages[i].latest.text;
    for (const char *const *other = self->options->against; other && *other; other++) {
        ice__spec swap;
        ICE__TRY(ice__spec_parse(self->arena, *other, &swap));
        if (strcmp(swap.repository, spec->repository) == 0) spec->ref = swap.ref;
    }
    return NULL;
}

static bool is_output(const ice__builder *self, const ice__repository *repository) {
    for (size_t i = 0; i < self->stage_count; i++)
        if (self->stages[i].repository == repository) return true;
    return false;
}

static bool ends_a_stage(const ice__builder *self, ice__found image) {
    for (size_t i = 0; i < self->stage_count; i++) {
        const ice__stage_result *stage = &self->stages[i];
        if (stage->repository == image.repository && stage->step_count &&
            ice__hash_equal(&stage->latest, &image.record->hash))
            return true;
    }
    return false;
}

ice_error *ice__builder_pin(ice__builder *self, const char *text, ice__pinned *out) {
    ice__spec spec;
    ice__found *found = &out->found;
    ICE__TRY(ice__spec_parse(self->arena, text, &spec));
    if (self->rebuilt.count) ICE__TRY(swap_source(self, &spec));
    ICE__TRY(find_once(self->store, &self->repositories, spec.repository, &found->repository));
    if (found->repository->is_new && !is_output(self, found->repository))
        ICE__TRY(ice__repository_load(self->store, spec.repository, &found->repository));
    ICE__TRY(ice__repository_resolve(found->repository, spec.ref, &found->record));
    ice__link link = {spec.repository, found->record->hash, ends_a_stage(self, *found)};
    ICE__TRY(ice__image_load(self->store, &link.image, &out->image));
    ICE__NEED(out->spec =
                  ice__arena_format(self->arena, "%s:%s", link.repository, link.image.text));

    ice__record *step = &self->step;
    for (size_t i = 0; i < step->source_count; i++)
        if (ice__link_equal(&step->sources[i], &link)) return NULL;
    ICE__APPEND(self->arena, step->sources, step->source_count, link);
    ICE__APPEND(self->arena, self->links, self->link_count, link);
    return NULL;
}

/* ---- Stages and steps ------------------------------------------------------------------------ */

static ice__stage_result *stage_of(const ice__builder *self) {
    return self->stage_count ? &self->stages[self->stage_count - 1] : NULL;
}

static ice_error *begin_stage(ice__builder *self, const char *output, const ice__image *image) {
    ice__stage_result stage = {.latest = image->hash};
    if (!output && self->stage_count) output = stage_of(self)->repository->name;
    if (!output) output = self->options->repository;
    if (!output)
        return ice__fail(ICE_INVALID,
                         "the build has no output: name a repository, or use FROM ... AS");
    ICE__TRY(find_once(self->store, &self->repositories, output, &stage.repository));
    ICE__APPEND(self->arena, self->stages, self->stage_count, stage);
    self->image = image;
    return NULL;
}

/* The repository keeps its history and its tags. Only its latest will move. */
static ice_error *run_from(ice__builder *self, const ice__command *command) {
    ice__stage_result *before = stage_of(self);
    if (before) before->repository->latest = before->latest;
    self->step = (ice__record){0};
    if (!command->source) return begin_stage(self, command->output, &ice__root_image);
    ice__pinned base;
    ICE__TRY(ice__builder_pin(self, command->source, &base));
    ICE__TRY(begin_stage(self, command->output, base.image));
    self->step.from = base.found.repository->name;
    return ice__repository_add_history(self->store, stage_of(self)->repository,
                                       base.found.repository, base.found.record);
}

static ice_error *find_cached(ice__builder *self, const ice__hash *hash, const ice__image **out) {
    bool is_damaged = false;
    ICE__TRY(ice__note_damage(ice__image_find(self->store, hash, out), &is_damaged));
    for (size_t i = 0; *out && self->options->verify && i < (*out)->table_count; i++) {
        const ice__stored_table *table = NULL;
        ICE__TRY(ice__table_find_sound(self->store, &(*out)->tables[i].table, true, &table));
        if (!table) *out = NULL;
    }
    return NULL;
}

static ice_error *record_step(ice__builder *self, const ice__step *step) {
    ice__stage_result *stage = stage_of(self);
    ice__buffer text = {0};
    ice__command_format(&step->pinned, &text);
    ICE__NEED(self->step.command = ice__buffer_finish(&text, self->arena));
    self->step.hash = stage->latest = self->image->hash;
    self->step.parent = self->image->parent;
    self->step.comment = step->comment;
    const ice__record *record = ice__arena_copy(self->arena, &self->step, 1, sizeof *record);
    ICE__NEED(record);
    ICE__APPEND(self->arena, stage->steps, stage->step_count, record);
    self->step = (ice__record){0};
    return ice__repository_add(self->store, stage->repository, record);
}

static ice_error *run_step(ice__builder *self, const ice__command *command) {
    ice__step *step = NULL;
    ice__image *image;
    const ice__image *cached = NULL;
    bool imports = command->kind == ICE__IMPORT || command->kind == ICE__MOUNT;
    if (!self->stage_count) ICE__TRY(begin_stage(self, NULL, &ice__root_image));
    self->formula_count = 0;
    ICE__TRY((imports ? ice__import_step : ice__sql_step)(self, command, &step));
    ICE__NEW(image, self->arena, 1);
    ICE__TRY(ice__image_extend(self->arena, self->image, image));
    image->step = step->hash;
    image->hash = ice__image_hash(image);
    ICE__TRY(find_cached(self, &image->hash, &cached));
    if (cached) {
        ice__builder_report(self, ICE_STEP_CACHED, "");
    } else {
        ICE__TRY(step->run(step, image));
        ICE__TRY(ice__image_publish(self->store, image));
    }
    self->image = cached ? cached : image;
    return record_step(self, step);
}

static ice_error *run_command(ice__builder *self, const ice__command *command) {
    const char *shown = command->text;
    ICE__TRY(ice__poll(self->store->run.workers));
    if (command->kind == ICE__MOUNT) ICE__TRY(ice__mount_text(self->arena, command, &shown));
    ice__builder_report(self, ICE_STEP_BEGUN, shown);
    ICE__TRY(command->kind == ICE__FROM ? run_from(self, command) : run_step(self, command));
    ice__builder_report(self, ICE_STEP_DONE, self->image->hash.text);
    return NULL;
}

/* ---- Publication ----------------------------------------------------------------------------- */

static bool same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

/* Sources with equal tables give one image. Its provenance names those of its latest build. */
static void renew_provenance(ice__repository *repository, const ice__record *step) {
    ice__record *known = ice__record_of(repository, &step->hash);
    bool is_same = same_text(known->command, step->command) && same_text(known->from, step->from) &&
                   known->source_count == step->source_count;
    for (size_t i = 0; is_same && i < step->source_count; i++)
        is_same = ice__link_equal(&known->sources[i], &step->sources[i]) &&
                  known->sources[i].is_stage == step->sources[i].is_stage;
    /* An image that imports its own tables says nothing new of where they came from. */
    for (size_t i = 0; i < step->source_count; i++)
        is_same |= ice__link_equal(&step->sources[i], &(ice__link){repository->name, step->hash});
    if (is_same) return;
    const char *created = known->created;
    *known = *step;
    known->created = created;
    repository->is_changed = true;
}

static ice_error *merge_stage(ice__store *store, const ice__stage_result *stage,
                              ice__repository *repository) {
    size_t known = repository->record_count;
    ICE__TRY(ice__repository_add_history(store, repository, stage->repository,
                                         ice__record_of(stage->repository, &stage->latest)));
    /* The history that a FROM brought in was not pinned. */
    for (const ice__image *image; known < repository->record_count; known++)
        ICE__TRY(ice__image_load(store, &repository->records[known]->hash, &image));
    for (size_t i = 0; i < stage->step_count; i++) renew_provenance(repository, stage->steps[i]);
    return NULL;
}

typedef struct publication {
    ice__builder *builder;
    ice__found *out;
} publication;

static ice_error *check_links(const ice__builder *self, ice__memo *fresh) {
    for (const ice__link *link = self->links; link < self->links + self->link_count; link++) {
        ice__repository *repository = NULL;
        ICE__TRY(find_once(self->store, fresh, link->repository, &repository));
        if (!ice__record_of(repository, &link->image))
            return ice__fail(ICE_INVALID, "%s:" ICE__SHORT_HASH " was removed during the build",
                             link->repository, link->image.text);
    }
    return NULL;
}

/* The repositories are loaded again, since others may have changed them meanwhile. */
static ice_error *publish(void *context) {
    const publication *work = context;
    const ice__builder *self = work->builder;
    ice__memo fresh = {self->arena};
    ice__repository **outputs = NULL, *repository = NULL;
    size_t count = 0;
    for (size_t i = 0; i < self->stage_count; i++) {
        const ice__stage_result *stage = &self->stages[i];
        bool is_last = true;
        for (size_t j = i + 1; is_last && j < self->stage_count; j++)
            is_last = self->stages[j].repository != stage->repository;
        ICE__TRY(find_once(self->store, &fresh, stage->repository->name, &repository));
        ICE__TRY(merge_stage(self->store, stage, repository));
        if (!is_last) continue;
        ice__repository_move(repository, &stage->latest);
        ICE__APPEND(self->arena, outputs, count, repository);
        *work->out = (ice__found){repository, ice__record_of(repository, &stage->latest)};
    }
    ICE__TRY(check_links(self, &fresh));
    ICE__TRY(ice__poll(self->store->run.workers));
    return ice__repositories_save(self->store, outputs, count);
}

static ice_error *run_splitfile(ice__builder *self, const char *text, ice__found *out) {
    ice__splitfile file;
    self->repositories.arena = self->arena = &self->store->arena;
    ICE__TRY(ice__splitfile_parse(self->arena, text, self->options->arguments, &file));
    ICE__TRY(ice__store_begin_writing(self->store));
    self->event.step_count = file.count;
    for (size_t i = 0; i < file.count; i++) {
        self->event.step = i + 1;
        ICE__TRY(ice__error_in(run_command(self, &file.commands[i]), "step %zu, line %zu", i + 1,
                               file.commands[i].line));
    }
    return ice__store_locked(self->store, publish, &(publication){self, out});
}

ice_error *ice__build(ice__store *store, const ice__engine *engine, const char *text,
                      const ice_build_options *options, ice__found *out) {
    if (!text) return ice__fail(ICE_INVALID, "the Splitfile is NULL");
    return run_splitfile(&(ice__builder){store, .engine = engine, options}, text, out);
}

static ice_error *check_swaps(ice__store *store, const char *spec, const char *const *against) {
    ice__findings sources = {0};
    ICE__TRY(ice__images_of(store, spec, ICE_IMAGE_SOURCES, &sources));
    for (; against && *against; against++) {
        ice__spec swap;
        bool is_source = false;
        ICE__TRY(ice__spec_parse(&store->arena, *against, &swap));
        for (size_t i = 0; i < sources.count; i++)
            is_source |= strcmp(sources.items[i].repository->name, swap.repository) == 0;
        if (!is_source)
            return ice__fail(ICE_INVALID, "%s was not built from %s", spec, swap.repository);
    }
    return NULL;
}

ice_error *ice__rebuild(ice__store *store, const ice__engine *engine, const char *spec,
                        const ice_build_options *given, ice__found *out) {
    ice__found image;
    ice__buffer buffer = {0};
    ice_build_options options = *given;
    ICE__TRY(ice__spec_resolve(store, spec, &image));
    if (!options.repository) options.repository = image.repository->name;
    ice__builder self = {store, .engine = engine, &options};
    ice_error *error = ice__splitfile_of(store, image, options.repository, &self.rebuilt, &buffer);
    const char *text = ice__buffer_finish(&buffer, &store->arena);
    ICE__TRY(error);
    ICE__NEED(text);
    ICE__TRY(check_swaps(store, spec, options.against));
    return run_splitfile(&self, text, out);
}
