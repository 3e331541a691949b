//! Classes, instances and the members of a value.

use std::rc::Rc;

use super::value::{ClassId, Closure, Items, Shape, Value};
use super::{CONSTRUCTORS, ClassInfo, Interpreter};
use crate::patterns::CHECKS;
use crate::project::Location;
use crate::syntax::{Class, Statement};

const MAX_ANCESTORS: usize = 32;
const MAX_INHERITED_FIELDS: usize = 100;

impl<'s> Interpreter<'s> {
    pub(super) fn define_class(&mut self, definition: &'s Class<'s>) -> Value<'s> {
        let bases: Vec<_> = definition.bases.iter().map(|base| self.eval(base)).collect();
        let inherited =
            bases.iter().find_map(Value::as_class).map(|base| self.classes[base].fields.clone());
        let class = self.classes.len();
        let outer = self.frame.scope;
        let members = self.scopes.open(Some(self.frame.scope));
        let file = self.frame.file;
        let fields = Vec::new();
        self.classes.push(ClassInfo {
            definition,
            file,
            members,
            bases,
            fields,
            instance: None,
            tool: None,
            registration: None,
        });
        self.scopes.capture(outer);
        let enclosing = self.frame.defining.replace((class, outer));
        self.frame.scope = members;
        self.block(&definition.body);
        let mut fields =
            inherited.filter(|fields| fields.len() < MAX_INHERITED_FIELDS).unwrap_or_default();
        for field in definition.body.iter().filter_map(Statement::assignment) {
            if let (Some(name), Some(annotation)) = (field.target.name(), &field.annotation) {
                let default = field.value.as_ref().and(self.scopes.get(members, name)).cloned();
                fields.push((name, self.eval(annotation), default));
            }
        }
        self.frame.scope = outer;
        self.frame.defining = enclosing;
        self.classes[class].fields = fields;
        let value = Shape::Class(class).into();
        self.meet(self.here(definition.span), &value);
        value
    }

    /// The class, and then those that it inherits from.
    pub(super) fn ancestors(&self, class: ClassId) -> Vec<ClassId> {
        let mut ancestors = vec![class];
        let mut next = 0;
        while next < ancestors.len().min(MAX_ANCESTORS) {
            ancestors
                .extend(self.classes[ancestors[next]].bases.iter().filter_map(Value::as_class));
            next += 1;
        }
        ancestors
    }

    /// The member `name` of a value that the project defines.
    pub(super) fn member(&mut self, object: &Value<'s>, name: &str) -> Option<Value<'s>> {
        let mut member = match &object.shape {
            Shape::Module(module) => return Some(self.module_member(module, name)),
            Shape::Items(items) => {
                let mut item = items.get(name)?.clone();
                // A spread may have replaced the item.
                for taint in items.rest.iter().flat_map(|rest| &rest.taints) {
                    if self.found.history.declares(taint, name) {
                        item = item.join(
                            &self
                                .found
                                .history
                                .field(*taint, Some(name), Location::default())
                                .into(),
                        );
                    }
                }
                item
            }
            Shape::Instance(class, scope) => match self.scopes.get(*scope, name) {
                // A field that starts empty has what another method puts there.
                Some(Value { shape: Shape::Null, .. })
                    if let Some(Value { shape: Shape::Instance(_, usual), .. }) =
                        self.classes[*class].instance =>
                {
                    return Some(
                        self.scopes.get(usual, name).cloned().unwrap_or_default().shared(),
                    );
                }
                Some(field) => return Some(field.clone().shared()),
                None => self.class_member(*class, name)?,
            },
            Shape::Class(class) => self.class_member(*class, name)?,
            _ => return None,
        };
        if let Shape::Function(closure) | Shape::CodeTool(_, Some(closure)) = &mut member.shape
            && closure.function.receiver.is_some()
            && closure.receiver.is_none()
            && (closure.class.is_none() || !matches!(object.shape, Shape::Items(_)))
        {
            *closure = Rc::new(Closure { receiver: Some(object.clone()), ..(**closure).clone() });
        }
        Some(match member.as_function().filter(|method| self.properties.contains(&method.at())) {
            Some(getter) => self.call_function(getter, Items::default(), getter.at()),
            None => member,
        })
    }

    pub(super) fn notice_member_decorator(
        &mut self,
        decorator: &Value<'s>,
        definition: &Value<'s>,
    ) {
        let Some((closure, class)) =
            definition.as_function().and_then(|closure| Some((closure, closure.class?)))
        else {
            return;
        };
        if CHECKS.properties.matches(decorator.path()) {
            self.properties.insert(closure.at());
        } else if CHECKS.validators.matches(decorator.path()) {
            let names = decorator
                .arguments()
                .into_iter()
                .flat_map(Items::positional)
                .filter_map(Value::constant);
            self.field_validators
                .extend(names.map(|name| ((class, name.into()), self.validators.len())));
            self.validators.push(definition.clone());
        }
    }

    fn class_member(&mut self, class: ClassId, name: &str) -> Option<Value<'s>> {
        let scopes = self.ancestors(class).into_iter().map(|class| self.classes[class].members);
        scopes.filter_map(|scope| self.scopes.get(scope, name)).next().cloned().map(Value::shared)
    }

    pub(super) fn construct(
        &mut self,
        class: ClassId,
        arguments: Option<Items<'s>>,
        at: Location,
    ) -> Value<'s> {
        let scope = self.scopes.open(None);
        let mut instance = Value::from(Shape::Instance(class, scope));
        if arguments.is_none() {
            self.classes[class].instance = Some(instance.clone());
        }
        if let Some(constructor) = self.constructor(&instance) {
            self.enter(&constructor, arguments, at);
            return instance;
        }
        // A dataclass or a Pydantic model takes its fields as arguments.
        let Some(arguments) = arguments else { return instance };
        for (position, (name, ..)) in self.classes[class].fields.clone().into_iter().enumerate() {
            let given = arguments.get(name).or(arguments.at(position)).cloned();
            let spread = arguments.rest.as_ref().map(|rest| self.field(rest, name, at));
            if let Some(value) = given.or(spread) {
                self.scopes.set(scope, name, value);
            }
        }
        instance.add_taints(&Value::from(arguments).taints);
        instance
    }

    pub(super) fn constructor(&mut self, instance: &Value<'s>) -> Option<Rc<Closure<'s>>> {
        CONSTRUCTORS.iter().find_map(|name| self.member(instance, name)?.as_function().cloned())
    }

    /// An instance that was made with unknown arguments.
    pub(super) fn any_instance(&mut self, class: ClassId) -> Value<'s> {
        let ClassInfo { definition, file, instance, .. } = &self.classes[class];
        let at = Location { file: *file, span: definition.span };
        instance.clone().unwrap_or_else(|| self.apart(None, |this| this.construct(class, None, at)))
    }

    /// What `super` is: this instance, seen as one of the base class.
    pub(super) fn base_of_receiver(&mut self) -> Value<'s> {
        let base = self.frame.class.and_then(|class| self.classes[class].bases.first()).cloned();
        let receiver = self
            .frame
            .function
            .and_then(|function| function.receiver)
            .map(|name| self.lookup(name));
        match (base.as_ref().and_then(Value::as_class), receiver.map(|receiver| receiver.shape)) {
            (Some(base), Some(Shape::Instance(_, scope))) => Shape::Instance(base, scope).into(),
            _ => Value::external("super".into(), true),
        }
    }
}
